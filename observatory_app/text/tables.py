"""Reads the records that are not JSON: the rows of a Markdown or CSV table, and a line of XML."""

import re

from observatory_app.text.json_parts import Field
from observatory_app.text.patterns import Span

RULE = re.compile(r"[ \t]*\|?(?:[ \t]*:?-+:?[ \t]*\|)+(?:[ \t]*:?-+:?)?[ \t]*")
_CELLS = {
    "|": re.compile(r"(?:[^|\\]|\\.)+"),
    "\t": re.compile(r"[^\t]+|(?<=\t)(?=\t|$)"),
    ",": re.compile(r'"[^"]*"|[^,]+|(?<=,)(?=,|$)'),
    ";": re.compile(r'"[^"]*"|[^;]+|(?<=;)(?=;|$)'),
}
# A comma with a space after it is prose.
_HEADER = re.compile(
    r'"?[^\W\d][\w ()%/.-]{0,39}"?(?:([\t,;])"?[^\W\d][\w ()%/.-]{0,39}"?)(?:\1"?[^\W\d][\w ()%/.-]{0,39}"?){0,50}'
)
_ELEMENT = re.compile(r"<([\w:-]{1,40})>([^<>]{1,200})</\1>")


class Table:
    def __init__(self, header: str, mark: str) -> None:
        self._mark = mark
        self._names = [header[start:end].strip('"*').replace(".", " ") for start, end in cells_of(header, mark)]

    @classmethod
    def headed_by(cls, line: str, below: str) -> "Table | None":
        if "|" in line and RULE.fullmatch(below):
            return cls(line, "|")
        table = cls(line, found[1]) if (found := _HEADER.fullmatch(line)) else None
        return table if table and table.fields_of(below) else None

    def fields_of(self, row: str) -> tuple[Field, ...]:
        """Returns none for a line that is no row of this table."""
        cells = cells_of(row, self._mark) if self._mark in row else []
        if len(cells) != len(self._names):
            return ()
        return tuple(Field(name, *cell) for name, cell in zip(self._names, cells, strict=True))


def cells_of(row: str, mark: str = "|") -> list[Span]:
    """They have no white space around them."""
    found = _CELLS[mark].finditer(row)
    starts = ((each.end() - len(each[0].lstrip()), each[0].strip()) for each in found)
    return [(start, start + len(text)) for start, text in starts]


def elements_of(line: str) -> list[list[Field]]:
    """A record ends where a tag comes again. One element alone is more often a prompt's own markup around prose."""
    records: list[list[Field]] = []
    for found in _ELEMENT.finditer(line):
        if not records or any(each.path == found[1] for each in records[-1]):
            records.append([])
        records[-1].append(Field(found[1], *found.span(2)))
    return records if sum(map(len, records)) > 1 else []
