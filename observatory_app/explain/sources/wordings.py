"""What is read from a piece of a prompt. Each part is read when it is first needed."""

import re
from collections.abc import Iterator
from functools import cached_property

from observatory_app.text.clauses import Clause, clauses_of
from observatory_app.text.figures import forms_held
from observatory_app.text.folding import fold_loosely
from observatory_app.text.identifiers import squeezed
from observatory_app.text.json_parts import Field, unescaped
from observatory_app.text.languages import ENGLISH, Language, language_of
from observatory_app.text.quantities import with_unit_of
from observatory_app.text.sentences import without_list_mark
from observatory_app.text.terms import FILLER, name_in_words, terms_in

# It may follow a list's dash, a time, "(just now)" or an id in brackets, as in elizaOS.
_LABEL = re.compile(
    r"(?:[-*>\s]|\d\d?:\d\d|\([^()]{0,40}\)|\[[^\[\]]{0,60}\]){0,12}\(?(?P<name>[^\W\d][^:：\n]{0,60})(?:: |：)"
)
_KEY = re.compile(r"""["'][^"']{0,100}["']\s*:\s*""")
_NOTHING = ("false", "null", "none")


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
    def is_stamped(self) -> bool:
        found = None if self.fields else _LABEL.match(self.words)
        return bool(found and re.search(r"[)\]]", self.words[: found.start("name")]))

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
        skipped = self.words.index(self.speaker + ":") if self.is_stamped and self.speaker + ":" in self.words else 0
        clauses = clauses_of(" " * skipped + without_list_mark(self.words[skipped:]), language)
        if len(clauses) == 1:
            clauses[0].quantities = [with_unit_of(each, name_in_words(self.label)) for each in clauses[0].quantities]
        return clauses

    def _of_fields(self, language: Language) -> Iterator[Clause]:
        for field, value in zip(self.fields, self.values, strict=True):
            clauses = clauses_of(value, ENGLISH if value.lower() in _NOTHING else language)
            if len(clauses) == 1:
                keys = name_in_words(".".join(field.path.split(".")[-2:]))
                clauses[0].key = name_in_words(field.path.rpartition(".")[2])
                clauses[0].stems |= {term for term in terms_in(keys) if term not in FILLER and term.isalpha()}
                clauses[0].quantities = [with_unit_of(each, clauses[0].key) for each in clauses[0].quantities]
            yield from clauses
