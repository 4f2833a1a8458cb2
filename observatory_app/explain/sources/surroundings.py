"""Finds the lines that say what a line is about: its headings, and the other fields of its record."""

import re
from collections.abc import Iterator

from observatory_app.explain.sources.lines import Line
from observatory_app.explain.sources.wordings import Wording

_LOOKED_BACK, _LOOKED_AHEAD = 25, 6
_REFERS_BACK = re.compile(r"(?:It|Its|They|Their|He|His|She|Her|This|These)\b")
_ITEM = re.compile(r"(?:[-*•]|\d{1,2}[.)])\s")


def surroundings_of(lines: list[Line], at: int) -> list[Wording]:
    line = lines[at]
    before = [each for each in reversed(lines[max(at - _LOOKED_BACK, 0) : at]) if each.block is line.block]
    after = [each for each in lines[at + 1 : at + 1 + _LOOKED_AHEAD] if each.block is line.block]
    if line.wording.fields:
        return [*_enclosing_records(line, before), *_headings(line, before)]
    referred = [each.wording for each in before[:1] if _REFERS_BACK.match(line.text)]
    opening = [line.piece.opening] if line.piece.opening.label and line.piece.opening is not line.wording else []
    return [*referred, *opening, *_headings(line, before), *_fellow_fields(line, before, after)]


def refers_back(sentence: str) -> bool:
    return bool(_REFERS_BACK.match(sentence))


def _enclosing_records(line: Line, before: list[Line]) -> Iterator[Wording]:
    """A long object is cut into several records, and each of its lists' items is another."""
    own = line.wording.fields[0].path
    for other in before if line.text[0] in "\"'" else ():
        holder = other.wording.fields[0].path.rpartition("].")[0] if other.wording.fields else None
        is_item = bool(other.wording.fields) and other.wording.fields[0].path.endswith("]")
        if holder is not None and not is_item and (not holder or own.startswith(f"{holder}]")):
            yield other.wording


def _headings(line: Line, before: list[Line]) -> Iterator[Wording]:
    depth = _depth(line)
    for other in before:
        if other.text.startswith("#"):
            yield other.wording
            return
        if not other.wording.fields and _depth(other) < depth:
            depth = _depth(other)
            yield other.wording


def _fellow_fields(line: Line, before: list[Line], after: list[Line]) -> Iterator[Wording]:
    """Lines such as "Name: Boot" and "Price: 129" are one record, up to an empty line or a key that comes again."""
    keys = {line.wording.label}
    for others in (before, after) if line.wording.label else ():
        last = line
        for other in others:
            first, second = sorted((last, other), key=lambda each: each.start)
            is_apart = line.block.text.count("\n", first.piece.start, second.piece.start) > 1
            if is_apart or not other.wording.label or other.wording.label in keys or _depth(other) != _depth(line):
                break
            keys.add((last := other).wording.label)
            # One with an amount is a statement of its own, as in "Adults: $120" and "Children: $45".
            if not re.search(r"(?<![\w#-])\d", other.wording.said) or re.search(
                r"\bid\b|_id|number", other.wording.label
            ):
                yield other.wording


def _depth(line: Line) -> int:
    start = line.piece.start
    row = line.block.text[line.block.text.rfind("\n", 0, start) + 1 : start + 4]
    return len(row) - len(row.lstrip()) + 2 * bool(_ITEM.match(row.lstrip()))
