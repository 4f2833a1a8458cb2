"""Patterns over users' text. They run on RE2, which takes linear time and lets other threads run meanwhile."""

from collections.abc import Iterable, Iterator
from typing import Any

import re2

Span = tuple[int, int]

# A longer phrase is looked for by this much of its start, and the rest is compared afterwards.
_SEARCHED_CHARS = 200
_PHRASES_PER_PATTERN = 5_000


def linear_pattern(pattern: str, *, longest_match: bool = False) -> Any:
    """Raises ValueError if the pattern needs what RE2 lacks, such as a look-around."""
    try:
        return re2.compile(pattern, _options(longest_match))
    except re2.error as error:
        raise ValueError(error) from None


def _options(longest_match: bool = False) -> Any:
    options = re2.Options()
    options.log_errors, options.longest_match, options.max_mem = False, longest_match, 2**26
    return options


class PatternSet:
    """Tells in one pass which of several patterns a text holds."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._set = re2.Set.SearchSet(_options())
        for pattern in patterns:
            self._set.Add(pattern)
        self._set.Compile()

    def matching(self, text: str) -> list[int]:
        return sorted(self._set.Match(text) or ())


class Phrases:
    """Finds any of many exact phrases in one pass. Of those that begin at the same place, the longest is found."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._by_start: dict[str, list[str]] = {}
        for phrase in sorted(set(phrases) - {""}, key=len, reverse=True):
            self._by_start.setdefault(phrase[:_SEARCHED_CHARS], []).append(phrase)
        starts = [re2.escape(start) for start in sorted(self._by_start)]
        self._patterns = [
            linear_pattern("|".join(starts[at : at + _PHRASES_PER_PATTERN]), longest_match=True)
            for at in range(0, len(starts), _PHRASES_PER_PATTERN)
        ]
        # RE2 remembers what it has compiled, and these phrases may be secrets or an erased user's words.
        re2.purge()

    def spans(self, text: str) -> Iterator[Span]:
        for pattern in self._patterns:
            for found in pattern.finditer(text):
                start = found.start()
                if phrase := next((each for each in self._by_start[found[0]] if text.startswith(each, start)), ""):
                    yield start, start + len(phrase)


def is_whole_word(text: str, span: Span) -> bool:
    """A line break that is escaped as in JSON also ends the word before it."""
    start, end = span
    begins = text[max(start - 2, 0) : start] == "\\n" or not _splits_word(text, start)
    return begins and not _splits_word(text, end)


def _splits_word(text: str, at: int) -> bool:
    """Scripts from Thai onward in Unicode have no spaces, or join particles to a name, so they never count as split."""
    return 0 < at < len(text) and all(char.isalnum() and char < "\u0e00" for char in text[at - 1 : at + 1])
