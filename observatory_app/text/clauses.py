"""Cuts a statement into clauses, each with its telling words, its figures and its negation."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from observatory_app.text.figures import Figure
from observatory_app.text.folding import UNSPACED_SCRIPTS, fold_loosely
from observatory_app.text.languages import CHINESE, Language
from observatory_app.text.patterns import Span
from observatory_app.text.quantities import Quantity, quantities_in
from observatory_app.text.sentences import sentence_spans
from observatory_app.text.terms import is_filler, terms_in

_TOKEN = re.compile(
    rf"(?P<pause>[,;()|—–，；、（）]|\s-\s)|(?P<run>[{UNSPACED_SCRIPTS}]+)|(?:[^\W_{UNSPACED_SCRIPTS}]|[\u0900-\u0dff])+(?:['’]t\b)?"
)
# These begin or end with a negation's character, and deny nothing.
_CHINESE_IDIOM = "非常|不仅|不但|不过|不错|不同|不少|不久|不管|无论|未来|无线|除非"
_CHINESE_NEGATION = re.compile(f"{_CHINESE_IDIOM}|({'|'.join(sorted(CHINESE.negations))})有?")
_SUPPOSING = frozenset(
    fold_loosely("if unless except whether wenn falls si se als tenzij jeśli hvis если якщо").split()
)
_BEFORE_SERIAL = re.compile(
    r"(?:#|\b(?:id|number|no\.|order|invoice|ticket|room|account|flight|case))\Z", re.IGNORECASE
)
_DENIES_NOTHING = re.compile(
    r"(?:not (?:only|just)|no (?:problem|worries|matter|doubt)|no\. ?\d|nicht nur|"
    r"n(?:e |['’])(?:(?!pas|jamais|plus|rien)\w+ ){1,3}que?\b|не только)",
    re.I,
)


class Word(NamedTuple):
    stem: str
    # This is the word as it is written, folded.
    plain: str
    start: int
    end: int


@dataclass
class Clause:
    # Its words' and figures' places are in this text.
    text: str
    start: int
    end: int = 0
    # This has the small words too.
    words: list[Word] = field(default_factory=list)
    stems: set[str] = field(default_factory=set)
    quantities: list[Quantity] = field(default_factory=list)
    negation: Word | None = None
    # It is a question or a condition, and so states nothing.
    is_supposed: bool = False
    # These are the words in its sentence that set a condition or give a reason.
    conditions: frozenset[str] = frozenset()
    # This is where its sentence begins.
    sentence: int = 0
    # In a record, the clause is a field and this is its key.
    key: str = ""

    @cached_property
    def names(self) -> list[Figure]:
        """These are its codes and serial numbers, which say what it is about."""
        figures = (each.figure for each in self.quantities if not each.unit.name)
        return [each for each in figures if each.kind == "code" or _is_serial(self, each)]

    def around(self, quantity: Quantity) -> set[str]:
        """Returns the telling words next before and after a figure."""
        telling = [word for word in self.words if word.stem in self.stems]
        before, after = [w for w in telling if w.end <= quantity.start], [w for w in telling if w.start >= quantity.end]
        return {word.stem for word in (*before[-1:], *after[:1])}

    def frame_shared(self, own: Quantity, other: "Clause", theirs: Quantity) -> tuple[list[str], list[str]]:
        """Returns the words that run up to both figures alike, and those that follow both alike."""

        def alike(one: list[Word], another: list[Word]) -> list[str]:
            pairs = itertools.takewhile(lambda pair: pair[0].stem == pair[1].stem, zip(one, another, strict=False))
            return [word.stem for word, _ in pairs]

        before = ([w for w in reversed(each.words) if w.end <= at.start] for each, at in ((self, own), (other, theirs)))
        after = ([w for w in each.words if w.start >= at.end] for each, at in ((self, own), (other, theirs)))
        return alike(*before), alike(*after)

    def neighbours(self, word: Word) -> set[str]:
        """Two words that share one of these stand in the same place."""
        at = self.words.index(word)
        before, after = self.words[max(at - 1, 0) : at], self.words[at + 1 : at + 2]
        return {f"{each.stem} <" for each in before} | {f"> {each.stem}" for each in after}

    @property
    def denied(self) -> Word | None:
        """The negation is of the next telling word or, where it comes last, of the one before."""
        telling = [word for word in self.words if word.stem in self.stems]
        after = (word for word in telling if self.negation and word.start >= self.negation.end)
        return next(after, telling[-1] if telling else None) if self.negation else None


def clauses_of(text: str, language: Language) -> list[Clause]:
    quantities, clauses = quantities_in(text), []
    for start, end in sentence_spans(text):
        within = [each for each in quantities if start <= each.figure.start < end]
        found = [each for each in _clauses(text, (start, end), within, language) if each.words or each.quantities]
        conditions = language.conditions & {word.plain for each in found for word in each.words}
        for each in found:
            each.conditions, each.sentence = conditions, start
            each.is_supposed |= text[start:end].rstrip("\"'”*_) ").endswith(("?", "？"))
        clauses += found
    return clauses


def _clauses(text: str, sentence: Span, quantities: list[Quantity], language: Language) -> Iterator[Clause]:
    clause, waiting, read_to = Clause(text, sentence[0]), list(quantities), 0
    for token in _TOKEN.finditer(text, *sentence):
        while waiting and waiting[0].figure.start < token.end():
            clause.quantities.append(waiting.pop(0))
            clause.end = read_to = max(read_to, clause.quantities[-1].end)
        is_in_figure = token.end() <= read_to or bool(waiting and token.start() >= waiting[0].start)
        if is_in_figure:
            continue
        plain = "" if token["pause"] else re.sub("['’]", "", fold_loosely(token[0]))
        is_supposing = plain in _SUPPOSING and plain in language.conditions
        if token["pause"] or plain in language.joints or is_supposing:
            yield clause
            clause = Clause(text, token.end(), is_supposed=is_supposing)
        if token["run"]:
            _add_run(clause, max(token.start(), read_to), token.end())
        elif plain and plain not in language.joints:
            _add_word(clause, plain, token.span(), language)
    clause.quantities += waiting
    yield clause


def _add_word(clause: Clause, plain: str, span: Span, language: Language) -> None:
    word = Word((terms_in(plain) or [plain])[0], plain, *span)
    if not (clause.words or clause.quantities):
        clause.start = span[0]
    clause.words.append(word)
    clause.end = span[1]
    if (
        plain in language.negations or clause.text[span[0] : span[1] + 1].lower() == "non-"
    ) and not _DENIES_NOTHING.match(clause.text, span[0]):
        clause.negation = clause.negation or word
    # "Check-in" is not "check-out".
    elif plain in ("in", "out") and clause.text[span[0] - 1 : span[0]] == "-":
        clause.stems.add(plain)
    elif not is_filler(word.stem, clause.text[slice(*span)]) and plain not in language.markers:
        clause.stems.add(word.stem)


def _add_run(clause: Clause, start: int, end: int) -> None:
    """Such scripts are read in pairs of characters, which skip a negation so that they are the same without it."""
    places = list(range(start, end))
    for found in _CHINESE_NEGATION.finditer(clause.text, start, end):
        if found[1]:
            clause.negation = clause.negation or Word(found[0], found[0], *found.span())
            places = [at for at in places if not found.start() <= at < found.end()]
    for one, other in itertools.pairwise(places):
        pair = clause.text[one] + clause.text[other]
        clause.words.append(Word(pair, pair, one, other + 1))
        clause.stems.add(pair)
    clause.end = end


def _is_serial(clause: Clause, figure: Figure) -> bool:
    """This is the 4417 of "order 4417", "#4417" and `"order_id": 4417`."""
    before = f"{clause.key} {clause.text[max(figure.start - 12, 0) : figure.start]}".strip()
    return figure.kind == "number" and bool(_BEFORE_SERIAL.search(before))
