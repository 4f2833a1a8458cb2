"""Runs the patterns of OBSERVATORY_MASK_PATTERNS, which are in Python's syntax, in linear time."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from observatory_app.text.patterns import Span, linear_pattern

_LEAST_SECONDS = 0.25
_SECONDS_PER_CHAR = 2e-6


def find_own_pattern(pattern: str, text: str) -> list[Span]:
    """RE2 lacks look-arounds and back-references, and its \\w and \\d know only ASCII.

    Where that matters a backtracking engine runs instead, for a time in proportion to the text. If the time runs out,
    RE2's answer stands in. Without one the whole text counts as secret, since nothing else is safe.
    """
    linear = _linear(pattern)
    if linear is None or (not text.isascii() and re.search(r"\\[wdsbWDSB]", pattern)):
        import regex

        with suppress(TimeoutError):
            seconds = _LEAST_SECONDS + _SECONDS_PER_CHAR * len(text)
            return _spans(regex.finditer(pattern, text, timeout=seconds, concurrent=True))
    return _spans(linear.finditer(text)) if linear else [(0, len(text))]


@cache
def _linear(pattern: str) -> Any:
    # RE2 would take a{,3} for plain text.
    with suppress(ValueError):
        return None if "{," in pattern else linear_pattern(pattern)
    return None


def _spans(matches: Iterable[Any]) -> list[Span]:
    return [found.span(found.lastindex or 0) for found in matches]
