"""Cuts a text of a prompt into the pieces that can be a source: lines, sentences of long lines, and records of JSON.

Turns share most of their texts, so a `Reader` keeps what it has cut and read.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from observatory_app.text.clauses import Clause, clauses_of
from observatory_app.text.figures import forms_held
from observatory_app.text.folding import fold_loosely
from observatory_app.text.identifiers import squeezed
from observatory_app.text.json_parts import Field, is_json, json_records, unescaped
from observatory_app.text.languages import Language, language_of
from observatory_app.text.patterns import Span
from observatory_app.text.sentences import sentence_spans, without_list_mark
from observatory_app.text.terms import FILLER, name_in_words, terms_in

_LONG_LINE = 200
_LONGEST_PIECE = 1_000
_KEPT_CHARS = 2_000_000
_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_ESCAPED_LINE = re.compile(r"(?:[^\\]|\\[^n])+|\\n")
# It may follow a list's dash, a time, "(just now)" or an id in brackets, as in elizaOS.
_LABEL = re.compile(
    r"(?:[-*>\s]|\d\d?:\d\d|\([^()]{0,40}\)|\[[^\[\]]{0,60}\]){0,12}\(?(?P<name>[^\W\d][^:：\n]{0,60})(?:: |：)"
)
_KEY = re.compile(r"""["'][^"']{0,100}["']\s*:\s*""")
_EMPTY_VALUES = ("", "null", "none")


class Wording:
    """What is read from a piece's text, wherever that stands. Its fields' places are within the text."""

    def __init__(self, text: str, fields: tuple[Field, ...]) -> None:
        self.text, self.fields = text, fields
        self.words = unescaped(text) if "\\" in text else text
        # A nested field is known by the keys above it too.
        searched = " ".join([self.words, *dict.fromkeys(name_in_words(each.path) for each in fields)])
        self.folded = searched.lower() if searched.isascii() else fold_loosely(searched)
        self._clauses: dict[Language, list[Clause]] = {}

    @cached_property
    def terms(self) -> str:
        """They have a space on each side."""
        return f" {' '.join(terms_in(self.folded))} "

    @cached_property
    def forms(self) -> set[str]:
        return forms_held(self.words)

    @cached_property
    def language(self) -> Language | None:
        return language_of(self.words)

    @cached_property
    def has_figure(self) -> bool:
        return bool(self.forms) or "#" in self.terms

    @cached_property
    def letters(self) -> str:
        return squeezed(self.words)

    @cached_property
    def speaker(self) -> str:
        """This is what stands before its colon, which in a conversation is the speaker's name."""
        found = None if self.fields else _LABEL.match(self.words)
        return found["name"].strip("* ") if found else ""

    @cached_property
    def label(self) -> str:
        return self.speaker.lower()

    @cached_property
    def said(self) -> str:
        found = None if self.fields else _LABEL.match(self.words)
        return self.words[found.end() :] if found else self.words

    @cached_property
    def values(self) -> list[str]:
        """These are its fields' values, without keys and quotes."""
        texts = (self.text[each.start : each.end] for each in self.fields)
        return [unescaped(text[key.end() :] if (key := _KEY.match(text)) else text).strip("\"'") for text in texts]

    def clauses(self, language: Language) -> list[Clause]:
        if language not in self._clauses:
            self._clauses[language] = list(self._of_fields(language) if self.fields else self._of_text(language))
        return self._clauses[language]

    def _of_text(self, language: Language) -> list[Clause]:
        """The time and the id before a speaker's name are no part of what was said."""
        found = _LABEL.match(self.words)
        is_stamped = found and re.search(r"[)\]]", self.words[: found.start("name")])
        skipped = found.start("name") if found and is_stamped else 0
        return clauses_of(" " * skipped + without_list_mark(self.words[skipped:]), language)

    def _of_fields(self, language: Language) -> Iterator[Clause]:
        for field, value in zip(self.fields, self.values, strict=True):
            clauses = [] if value.lower() in _EMPTY_VALUES else clauses_of(value, language)
            if len(clauses) == 1:
                keys = name_in_words(".".join(field.path.split(".")[-2:]))
                clauses[0].key = name_in_words(field.path.rpartition(".")[2])
                clauses[0].stems |= {term for term in terms_in(keys) if term not in FILLER and term.isalpha()}
            yield from clauses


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
        at = 0
        while found := _LINE.search(text, at):
            start, at = found.span()
            if text[start] in "{[" and is_json(text, start, len(text)):
                records, at = json_records(text, start, len(text))
                yield from (piece for fields in records for piece in self._of_record(text, fields))
                continue
            if found[0] not in self._lines:
                spans = _sentences(found[0], (0, at - start))
                self._lines[found[0]] = [(span[0], self._wording(found[0], span)) for span in spans]
            sentences = self._lines[found[0]]
            for offset, wording in sentences:
                yield Piece(start + offset, wording, sentences[0][1])

    def _of_record(self, text: str, fields: list[Field]) -> Iterator[Piece]:
        start, end = fields[0].start, fields[-1].end
        if len(fields) > 1 or end - start <= _LONG_LINE:
            parts = [fields]
        else:
            rows = (row.span() for row in _ESCAPED_LINE.finditer(text, start, end) if row[0] != "\\n")
            parts = [[Field(fields[0].path, *span)] for row in rows for span in _sentences(text, row)]
        for part in parts:
            wording = self._wording(text, (part[0].start, part[-1].end), part)
            yield Piece(part[0].start, wording, wording)

    def _wording(self, text: str, span: Span, fields: list[Field] | None = None) -> Wording:
        within = tuple(Field(path, start - span[0], end - span[0]) for path, start, end in fields) if fields else ()
        key = text[span[0] : span[1]], within
        if key not in self._wordings:
            self._wordings[key] = Wording(*key)
        return self._wordings[key]


def _sentences(text: str, line: Span) -> Iterator[Span]:
    for start, end in sentence_spans(text, *line) if line[1] - line[0] > _LONG_LINE else [line]:
        while end - start > _LONGEST_PIECE:
            stop = text.rfind(" ", start + _LONGEST_PIECE // 2, start + _LONGEST_PIECE) + 1 or start + _LONGEST_PIECE
            yield start, stop
            start = stop
        yield start, end
