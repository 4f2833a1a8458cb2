"""Cuts a text of a prompt into the pieces that can be a source: lines, sentences of long lines, and records.

Turns share most of their texts, so a `Reader` keeps what it has cut and read.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from observatory_app.explain.sources.wordings import Wording
from observatory_app.text.json_parts import Field, is_json, json_records
from observatory_app.text.patterns import Span
from observatory_app.text.sentences import sentence_spans
from observatory_app.text.tables import RULE, Table, elements_of

_LONG_LINE = 200
_LONGEST_PIECE = 1_000
_KEPT_CHARS = 2_000_000
_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_ESCAPED_LINE = re.compile(r"(?:[^\\]|\\[^n])+|\\n")


class Piece(NamedTuple):
    start: int
    wording: Wording
    # This is the piece that begins its line, which may name the speaker.
    opening: Wording


class Reader:
    def __init__(self) -> None:
        self._pieces: dict[str, list[Piece]] = {}
        self._wordings: dict[tuple[str, tuple[Field, ...]], Wording] = {}
        self._lines: dict[str, list[tuple[int, Wording]]] = {}
        self._chars = 0

    def pieces(self, text: str) -> list[Piece]:
        if text not in self._pieces:
            if self._chars > _KEPT_CHARS:
                self._pieces, self._wordings, self._lines, self._chars = {}, {}, {}, 0
            self._chars += len(text)
            self._pieces[text] = list(self._cut(text))
        return self._pieces[text]

    def _cut(self, text: str) -> Iterator[Piece]:
        at, table = 0, None
        while found := _LINE.search(text, at):
            (start, at), line = found.span(), found[0]
            if line[0] in "{[" and is_json(text, start, len(text)):
                records, at = json_records(text, start, len(text))
                yield from (piece for fields in records for piece in self._of_record(text, fields))
            elif table and RULE.fullmatch(line):
                continue
            elif table and len(line) <= _LONGEST_PIECE and (cells := table.fields_of(line)):
                row = self._wording(line, cells)
                yield Piece(start, row, row)
            else:
                table = Table.headed_by(line, _line_after(text, at)) if _may_head_table(line) else None
                sentences = self._of_line(line)
                for offset, wording in sentences:
                    yield Piece(start + offset, wording, sentences[0][1])

    def _of_line(self, line: str) -> list[tuple[int, Wording]]:
        if line not in self._lines:
            records = elements_of(line) if line[0] == "<" and len(line) <= _LONGEST_PIECE else []
            sentences = ((start, self._wording(line[start:end], ())) for start, end in _sentences(line, (0, len(line))))
            self._lines[line] = [self._of_fields(line, each) for each in records] or list(sentences)
        return self._lines[line]

    def _of_record(self, text: str, fields: list[Field]) -> Iterator[Piece]:
        if len(fields) > 1 or fields[0].end - fields[0].start <= _LONG_LINE:
            parts = [fields]
        else:
            rows = (row.span() for row in _ESCAPED_LINE.finditer(text, *fields[0][1:]) if row[0] != "\\n")
            parts = [[Field(fields[0].path, *span)] for row in rows for span in _sentences(text, row)]
        for start, wording in (self._of_fields(text, part) for part in parts):
            yield Piece(start, wording, wording)

    def _of_fields(self, text: str, fields: list[Field]) -> tuple[int, Wording]:
        first = fields[0].start
        within = tuple(Field(path, start - first, end - first) for path, start, end in fields)
        return first, self._wording(text[first : fields[-1].end], within)

    def _wording(self, text: str, fields: tuple[Field, ...]) -> Wording:
        if (text, fields) not in self._wordings:
            self._wordings[text, fields] = Wording(text, fields)
        return self._wordings[text, fields]


def _may_head_table(line: str) -> bool:
    return "|" in line or (", " not in line and ("," in line or "\t" in line or ";" in line))


def _line_after(text: str, at: int) -> str:
    return found[0] if (found := _LINE.search(text, at)) else ""


def _sentences(text: str, line: Span) -> Iterator[Span]:
    for start, end in sentence_spans(text, *line) if line[1] - line[0] > _LONG_LINE else [line]:
        while end - start > _LONGEST_PIECE:
            stop = text.rfind(" ", start + _LONGEST_PIECE // 2, start + _LONGEST_PIECE) + 1 or start + _LONGEST_PIECE
            yield start, stop
            start = stop
        yield start, end
