"""What is to be traced: a sentence, selected words or an argument's value, with what stands around it."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from observatory_app.explain.sources.queries import Feature, Query
from observatory_app.text.clauses import Clause, clauses_of
from observatory_app.text.figures import Figure, figures_in
from observatory_app.text.languages import ENGLISH, Language, language_of
from observatory_app.text.patterns import Span
from observatory_app.text.quantities import Quantity, quantities_in
from observatory_app.text.sentences import without_list_mark
from observatory_app.text.tables import RULE
from observatory_app.text.terms import FILLER, terms_in

YEAR = re.compile(r"(?:19|20)\d\d")
_LONGEST = 2_000
_LINES_ABOVE = 12
# This is the "Cabin" of "**Cabin:** Economy". A time's colon has no space after it.
_LABEL = re.compile(r"[\s*_]*(?:[^\W\d][\w/'()-]*[ *_]*){1,5}(?::[*_]*\s|：)")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s")


@dataclass
class Claim:
    text: str
    query: Query
    # This says what it is about: the heading above it, the sentence around selected words, or an argument's neighbours.
    context: Query
    # This is the whole reply, or all of a call's arguments.
    beside: str = ""
    # A line must hold these to say the same. A label only names them, and a source may have another word for it.
    needed: list[Feature] = field(default_factory=list)
    is_argument: bool = False
    # This is an argument's key, in words.
    key: str = ""
    # This is set if only the figures in `needed` are sought, and the text is merely where they stood.
    is_figure_only: bool = False

    @cached_property
    def language(self) -> Language | None:
        return language_of(self.text) or language_of(self.beside[:_LONGEST])

    @cached_property
    def clauses(self) -> list[Clause]:
        if self.is_figure_only:
            return []
        clauses = clauses_of(without_list_mark(self.text[:_LONGEST]), self.language or ENGLISH)
        for clause in clauses if self.key else ():
            clause.stems |= set(terms_in(self.key)) - FILLER
        return clauses

    @cached_property
    def stems(self) -> set[str]:
        return {stem for clause in self.clauses for stem in clause.stems}

    @cached_property
    def context_stems(self) -> set[str]:
        return {each.forms[0] for each in self.context.features if not each.is_figure}

    @cached_property
    def codes(self) -> list[Figure]:
        """These name the thing that it is about, such as a flight."""
        own = [each.figure for clause in self.clauses for each in clause.quantities if each.figure.kind == "code"]
        return own or [each for each in figures_in(self.context.text) if each.kind == "code"]

    @cached_property
    def neighbours(self) -> list[Quantity]:
        return quantities_in(self.context.text)

    @property
    def heads_table(self) -> bool:
        below = self.beside.partition(f"{self.text}\n")[2].partition("\n")[0] if "|" in self.text else ""
        return bool(RULE.fullmatch(below))

    @property
    def is_statement(self) -> bool:
        return not (self.is_argument or self.is_figure_only)

    def is_year_of_date(self, feature: Feature) -> bool:
        return bool(YEAR.fullmatch(feature.forms[0])) and any(each.kind == "date" for each in figures_in(self.text))

    @property
    def is_code(self) -> bool:
        return all(each.is_figure and not each.forms[0][0].isdigit() for each in self.needed)

    @property
    def has_label(self) -> bool:
        return len(self.needed) < len(self.query.features)


def sentence_claim(text: str, span: Span) -> Claim:
    sentence = text[slice(*span)]
    query, label = Query.of(sentence), _LABEL.match(without_list_mark(sentence))
    value = Query.of(" " * label.end() + sentence[label.end() :]).features if label else []
    return Claim(sentence, query, Query.of(" ".join(_above(text, span[0]))), text, value or query.features)


def selection_claim(text: str, span: Span, sentence: Claim, offset: int) -> Claim:
    """The words stand at this offset in their sentence. They may begin inside a figure, which then counts whole."""
    words = text[slice(*span)]
    figures = [
        figure._replace(start=figure.start - offset, end=figure.end - offset)
        for figure in figures_in(without_list_mark(sentence.text))
        if figure.start < offset + len(words) and offset < figure.end
    ]
    query = Query.of(words, figures)
    if not query.features:
        return sentence
    context = Query.of(f"{sentence.text} {sentence.context.text}")
    return replace(sentence, text=words, query=query, context=context, needed=query.features)


def _above(text: str, start: int) -> Iterator[str]:
    """A list's item is about what its heading names, and what the items before it have codes for."""
    *lines, own = text[max(start - _LONGEST, 0) : start + 4].split("\n")
    depth, has_subject = len(own) - len(own.lstrip()), False
    for line in itertools.takewhile(str.strip, reversed(lines[-_LINES_ABOVE:] if _LIST_ITEM.match(own) else [])):
        indent = len(line) - len(line.lstrip())
        is_heading = indent < depth or not _LIST_ITEM.match(line)
        has_code = any(figure.kind == "code" for figure in figures_in(line))
        if indent <= depth and (is_heading or has_code):
            yield line
            depth, has_subject = indent, has_subject or has_code
        if is_heading and (has_subject or not indent):
            return
