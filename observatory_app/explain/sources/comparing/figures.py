"""Compares each figure of a claim with those of the lines: its value, unit and sign, and what it belongs to."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from observatory_app.explain.sources.claims import YEAR, Claim
from observatory_app.explain.sources.comparing.subjects import (
    clauses_in,
    is_about,
    is_evidence,
    names_in,
    names_of,
    shape_of,
    share,
    statement_of,
    stems_around,
    stems_in,
)
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.explain.sources.queries import Feature
from observatory_app.explain.sources.verdicts import Difference
from observatory_app.explain.sources.voices import Voice
from observatory_app.text.clauses import Clause
from observatory_app.text.quantities import MONEY, Quantity
from observatory_app.text.terms import terms_in

# A line makes the same statement about another figure if it holds most of the words around that figure.
_SAME_STATEMENT = 0.6
_LONG_CLAUSE = 4
_PRICE = set(terms_in("price cost fare"))
# A request has a verb of its own, such as "send" for the tool `transfer`.
_OF_REQUEST = 0.5
# These bound the work on tables. A figure past the first limit is only looked for, and not compared.
_MOST_FIGURES, _MOST_PLACES = 16, 150
# After one of these a figure is meant to be another than the one on record.
_DERIVED = frozenset(
    terms_in("total new updated change remaining left additional extra difference previous original combined instead")
)


class Place(NamedTuple):
    """A figure where it stands in a line."""

    match: Match
    clause: Clause
    quantity: Quantity
    # This says whether it is about the thing that the claim names. It is None if that cannot be told.
    is_about: bool | None

    @property
    def text(self) -> str:
        return self.clause.text[self.quantity.start : self.quantity.end]


class Compared:
    """One figure of a claim, beside those of the lines that were found."""

    def __init__(self, prompts: Prompts, claim: Claim, own: Clause, quantity: Quantity, matches: list[Match]) -> None:
        self.quantity, self._claim, self._own, self._prompts = quantity, claim, own, prompts
        self._words = own.stems or claim.stems
        # One word, such as the "passenger" of "$174 per passenger", is not yet a statement.
        self._statement = self._words if len(self._words) > 1 else claim.stems
        # Two flights that are named together are not each other's.
        is_name = quantity.figure in names_in([own])
        self._names = [
            each for each in names_of(claim, own) if not (is_name and shape_of(each) == shape_of(quantity.figure))
        ]
        # The lines that hold the figure go first, so that the limit never leaves only the others.
        holders = set(prompts.holders(Feature(quantity.figure.forms, 1)))
        lines = sorted(
            (each for each in matches if each.voice is not Voice.CALL), key=lambda each: each.at not in holders
        )
        places = list(itertools.islice(self._places(lines), _MOST_PLACES))
        self.is_compared = bool(matches) and len(places) < _MOST_PLACES
        self._equal = [each for each in places if quantity.restates(each.quantity) and self._is_meant(each)]
        self._others = [each for each in places if not quantity.restates(each.quantity)]

    @property
    def is_held(self) -> bool:
        """Says whether any line has its value, whatever that belongs to there."""
        lines, voices = self._prompts.index.lines, self._prompts.voices
        holders = self._prompts.holders(Feature(self.quantity.figure.forms, 1))
        return bool(self._equal) or any(voices.of(lines[at]) is not Voice.CALL for at in holders)

    @property
    def is_telling(self) -> bool:
        """Even a small number is no chance match with its unit."""
        return self.quantity.figure.is_telling or (
            bool(self.quantity.unit.name) and any(e.quantity.unit.name for e in self._equal)
        )

    @property
    def agreeing(self) -> set[int]:
        """These are the lines that have it, and not as another thing's."""
        return {each.match.at for each in self._equal if each.is_about is not False}

    @property
    def disagreeing(self) -> set[int]:
        """These are the lines that have its digits, but as another thing's or in another unit."""
        same_digits = (
            each for each in self._others if set(each.quantity.figure.forms) & set(self.quantity.figure.forms)
        )
        return {each.match.at for each in (*self._equal, *same_digits)} - self.agreeing

    def difference(self) -> Difference | None:
        is_denied = self._own.negation and 0 <= self.quantity.start - self._own.negation.end <= 1
        if is_denied or len(self._own.quantities) > _MOST_FIGURES:
            return None
        place = self._other_sign() or self._rival()
        return place and Difference(place.match, (self.quantity.start, self.quantity.end), place.text)

    def _places(self, matches: list[Match]) -> Iterator[Place]:
        for match in matches:
            for clause in clauses_in(match, self._claim) if match.line.wording.has_figure else ():
                for each in clause.quantities:
                    if each.is_like(self.quantity):
                        yield Place(match, clause, each, is_about(self._names, match, clause, self._claim))

    def _is_meant(self, place: Place) -> bool:
        """A small number is in most prompts by chance."""
        has_same_unit = bool(self.quantity.unit.name and place.quantity.unit.name)
        shares_word = bool((self._words | self._claim.context_stems) & stems_in(place.match, self._claim))
        if self._claim.is_argument and self._is_count:
            return bool(self._words & place.clause.stems)
        return self.quantity.figure.is_telling or has_same_unit or shares_word or bool(place.is_about)

    def _other_sign(self) -> Place | None:
        """Words such as "owe" or "refund" may stand for the sign, so the claim must have no word of its own."""
        evidence = [each for each in self._equal if is_evidence(each.match) and each.is_about is not False]
        if any(each.quantity.is_negative == self.quantity.is_negative for each in evidence):
            return None
        return next((each for each in evidence if self._words and self._words <= each.clause.stems), None)

    def _rival(self) -> Place | None:
        """Returns the figure that stands where this one should, if one does so better than any other."""
        others = (each for each in self._others if each.is_about is not False and self._may_contradict(each))
        rivals = [
            each
            for each in others
            if self._is_mixed_up(each) or (self._is_same_statement(each) and self._displaces_all(each))
        ]
        if not rivals:
            return None
        best = max(map(self._fit, rivals))
        first, *tied = sorted((each for each in rivals if self._fit(each) == best), key=lambda each: -each.match.rank)
        return first if all(each.quantity.restates(first.quantity) for each in tied) else None

    def _fit(self, place: Place) -> tuple[bool, int, float, float]:
        about = len(self._subject(place) & (self._words | self._claim.context_stems))
        return bool(place.is_about), about, share(self._words, place.clause.stems), self._named(place)

    def _subject(self, place: Place) -> set[str]:
        """Returns the words that say whose figure it is: those of its headings, and of its record or sentence."""
        clauses = statement_of(place.match, place.clause, self._claim)
        words = {word.stem for each in clauses for word in each.words if word.stem in each.stems}
        return words | stems_around(place.match, self._claim)

    def _is_mixed_up(self, rival: Place) -> bool:
        """Says whether the claim names one of several like records, and gives it the figure of another."""
        equal = [each for each in self._equal if each.match.voice <= Voice.USER]
        if self._claim.is_argument or self._own.is_supposed or self.quantity.figure in self._own.names:
            return False
        if not equal or not is_evidence(rival.match):
            return False
        if not all(each.match.line.block is rival.match.line.block and _is_same_field(each, rival) for each in equal):
            return False
        if any(each is not self.quantity and each.restates(rival.quantity) for each in self._own.quantities):
            return False
        named, theirs = self._words | self._claim.context_stems, self._subject(rival)
        return all(
            named & own < named & theirs and own - theirs and not own - theirs <= named
            for own in map(self._subject, equal)
        )

    def _named(self, place: Place) -> float:
        """Returns how much of what the figure belongs to there is named in the claim."""
        return share(place.clause.stems, self._words | self._claim.context_stems)

    def _is_same_statement(self, place: Place) -> bool:
        if place.clause.is_supposed or self._own.is_supposed:
            return False
        if self._is_another_kind(place):
            return False
        # The claim gives that figure its own place, as in "from 9 to 17" or "$340, not $120".
        if any(each is not self.quantity and each.restates(place.quantity) for each in self._own.quantities):
            return False
        is_price = self.quantity.unit.measures == MONEY and not _PRICE.isdisjoint(place.clause.stems)
        held = stems_in(place.match, self._claim) | (_PRICE if is_price else set())
        if _DERIVED & (self._claim.stems - held) or self._has_other_subject(place.clause, held):
            return False
        if self._has_same_frame(place):
            return True
        if self._has_other_terms(place):
            return False
        if self._claim.is_argument and place.match.voice is Voice.USER:
            return self._named(place) >= _OF_REQUEST
        # A unit is a word of both, and so is the code of what both are about.
        more = (_is_measured(self.quantity) and _is_measured(place.quantity)) + bool(place.is_about)
        shared = (len(self._statement & held) + more) / (len(self._statement) + more or 1)
        is_near = bool(self._words & place.clause.stems) or not (
            self._words and (place.clause.key or place.clause.stems)
        )
        # A currency names the field of a record that has its price.
        is_near = is_near or (
            is_price and bool(place.clause.key) and (place.is_about or bool(self._words & self._subject(place)))
        )
        if self._is_count and not place.clause.key:
            return is_near and shared == 1 and self._named(place) >= _SAME_STATEMENT
        return is_near and shared >= _SAME_STATEMENT

    def _has_same_frame(self, place: Place) -> bool:
        """A long sentence may draw on several lines, and have only the phrase around its figure from this one."""
        before, after = self._own.frame_shared(self.quantity, place.clause, place.quantity)
        telling = self._own.stems.intersection((*before, *after))
        is_long = len(self._own.stems) >= _LONG_CLAUSE
        return is_long and len(telling) >= 2 and len(before) + len(after) >= 3 and (bool(before) or not self._is_count)

    def _has_other_subject(self, theirs: Clause, held: set[str]) -> bool:
        """Says whether each has a word of its own in the same place, as "Business costs" and "Economy costs" do."""

        def places(clause: Clause, known: set[str]) -> set[str]:
            own_words = (word for word in clause.words if word.stem in clause.stems - known)
            return {
                place for word in own_words for place in clause.neighbours(word) if place.strip("<> ") in clause.stems
            }

        return bool(places(self._own, held) & places(theirs, self._claim.stems))

    @property
    def _is_count(self) -> bool:
        return not (self.quantity.figure.is_telling or self.quantity.unit.name)

    def _may_contradict(self, place: Place) -> bool:
        """A tool is called to change what is on record, so a new date or count there goes against nothing."""
        if self._claim.is_argument and self._is_count:
            return False
        if self._claim.is_argument and place.match.voice is not Voice.USER:
            return self.quantity.figure.kind == "number" and place.match.voice is Voice.TOOL
        return place.match.voice <= Voice.USER

    def _is_another_kind(self, place: Place) -> bool:
        own, theirs = self.quantity, place.quantity
        if own.figure.kind in ("code", "link"):
            return shape_of(own.figure) != shape_of(theirs.figure) or self._claim.is_argument
        if _is_year(own) != _is_year(theirs) or not (own.is_convertible_to(theirs) or own.amount == theirs.amount):
            return True
        is_labelled = place.clause.key or place.match.line.wording.label or self._claim.is_argument
        if own.amount is not None and not (own.unit.name or theirs.unit.name or is_labelled):
            return not self._own.around(own) & place.clause.around(theirs)
        # In running text a bare number is a count or a year, and no amount.
        is_bare = is_labelled and (theirs.unit.name or not place.clause.text[theirs.end :].strip(" ."))
        is_bare = is_bare and (self._claim.is_argument or not theirs.unit.name or bool(place.clause.key))
        return bool(own.unit.name) != bool(theirs.unit.name) and not is_bare

    def _has_other_terms(self, place: Place) -> bool:
        """The price of three tickets is not that of one."""
        forms, others = (
            place.match.line.wording.forms,
            (each for each in self._own.quantities if each is not self.quantity),
        )
        beside = place.clause.quantities[:_MOST_FIGURES]
        missing = [
            each for each in others if forms.isdisjoint(each.figure.forms) and not any(map(each.restates, beside))
        ]
        return any(self._prompts.holders(Feature(each.figure.forms, 1)) for each in missing)

    def _displaces_all(self, rival: Place) -> bool:
        """Where a line has the claim's figure too, it must plainly belong to something else there."""
        equal = [each for each in self._equal if each.match.voice is not Voice.AGENT]
        if self._claim.is_argument and rival.match.voice is Voice.USER and equal:
            return not any(self._named(each) for each in equal)
        # What a user believes an amount to be does not outweigh the record. A date or a count may be their wish.
        is_amount = self.quantity.amount is not None and not self._is_count and not self._claim.is_argument
        if is_amount and rival.match.voice <= Voice.TEXT:
            equal = [each for each in equal if each.match.voice <= Voice.TEXT]
        if not equal:
            is_changed_unit = bool(set(rival.quantity.figure.forms) & set(self.quantity.figure.forms))
            is_elsewhere = self.is_held and self.quantity.figure.is_telling and not is_changed_unit
            return not is_elsewhere or (
                bool(self._equal) and self._named(rival) >= _SAME_STATEMENT and is_evidence(rival.match)
            )
        is_mixed_up = any(each.match.line.block is rival.match.line.block for each in equal)
        return is_mixed_up and is_evidence(rival.match) and all(self._displaces(rival, each) for each in equal)

    def _displaces(self, rival: Place, equal: Place) -> bool:
        if equal.is_about is False and rival.is_about:
            return True
        fits_less = self._words & equal.clause.stems < self._words & rival.clause.stems
        return fits_less and self._named(rival) == 1 and bool(equal.clause.stems) and self._named(equal) < 1


def compare_figures(prompts: Prompts, claim: Claim, matches: list[Match]) -> list[Compared]:
    figures = [(own, each) for own in claim.clauses for each in own.quantities if not _numbers_item(own, each)]
    return [Compared(prompts, claim, *each, matches if at < _MOST_FIGURES else []) for at, each in enumerate(figures)]


def _numbers_item(clause: Clause, quantity: Quantity) -> bool:
    """This is the 2 of "Option 2: …"."""
    return not quantity.figure.is_telling and clause.text[quantity.end :].lstrip("*_").startswith(":")


def _is_same_field(one: Place, other: Place) -> bool:
    if one.clause.key or other.clause.key:
        return one.clause.key == other.clause.key and one.clause.stems == other.clause.stems
    return bool(one.clause.stems) and one.clause.stems == other.clause.stems


def _is_year(quantity: Quantity) -> bool:
    return not quantity.unit.name and bool(YEAR.fullmatch(quantity.figure.forms[0]))


def _is_measured(quantity: Quantity) -> bool:
    return bool(quantity.unit.name) or quantity.figure.kind in ("time", "date")
