"""Cuts text into sentences, in any script. A line break always ends one."""

import re
from collections.abc import Iterator

from observatory_app.text.patterns import Span

_END = re.compile(
    r"""[.!?…]{1,9}["'”’»)\]*_]{0,4}(?=\s)"""
    r"""|[。！？؟।۔።]{1,9}[」』”’）]{0,4}|(?=\n)|(?<=[\u0e00-\u0e7f])(?= [\u0e00-\u0e7f])"""
)
# An initial, a list's number or a usual abbreviation has a full stop that ends nothing.
_NO_END = re.compile(
    r"(?:(?<![\w'’°])(?:[^\W\d_]|(?i:mrs?|ms|dr|prof|st|mt|jr|sr|vs|approx|inc|ltd|fig|bzw|ca|nr))|(?:^|\n)[\s#*>-]*\d{1,2})\.$"
)
_GERMAN_MONTH = re.compile(r" (Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember)\b")
_GOES_ON = re.compile(r" +[a-z]")
_LIST_MARK = re.compile(r"(?:[-*•>#]{1,6}|\d{1,2}[.)])\s+")
_LETTER_OR_DIGIT = re.compile(r"\w")


def sentence_spans(text: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """A sentence has no white space around it. Marks with no word in them, such as an emoji, are left out."""
    end = len(text) if end is None else end
    for found in _END.finditer(text, start, end):
        stop = found.end()
        if found[0] == "." and _NO_END.search(text, max(stop - 12, 0), stop):
            continue
        if text[found.start() - 1 : found.start()].isdigit() and _GERMAN_MONTH.match(text, stop):
            continue
        # People who write in lower case still end their sentences, but "etc. and" goes on.
        if (
            found[0].endswith((".", "…"))
            and _GOES_ON.match(text, stop)
            and text[start : start + 2].strip()[:1].isupper()
        ):
            continue
        yield from _trimmed(text, start, stop)
        start = stop
    yield from _trimmed(text, start, end)


def without_list_mark(sentence: str) -> str:
    """Blanks the mark, so that offsets stay and the 2 of "2. Pay" is no figure."""
    mark = _LIST_MARK.match(sentence)
    return " " * mark.end() + sentence[mark.end() :] if mark else sentence


def _trimmed(text: str, start: int, end: int) -> Iterator[Span]:
    piece = text[start:end]
    if _LETTER_OR_DIGIT.search(piece):
        yield end - len(piece.lstrip()), start + len(piece.rstrip())
