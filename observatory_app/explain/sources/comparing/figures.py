"""Sets each figure of a claim beside those of the lines, and tells which of those confirm it."""

import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.comparing.subjects import (
    clauses_in,
    is_about,
    names_of,
    shape_of,
    share,
    statement_of,
    stems_around,
    stems_in,
)
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.explain.sources.queries import Feature
from observatory_app.explain.sources.voices import Voice
from observatory_app.text.clauses import Clause
from observatory_app.text.quantities import Quantity

# These bound the work on tables. A figure past the first limit is only looked for, and not compared.
MOST_FIGURES, _MOST_PLACES = 16, 150
_FOR_MINUS = frozenset(
    ("down", "fell", "lost", "loss", "dropped", "owe", "owed", "refund", "refunded", "back", "debit", "below", "minus")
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

    def is_beside(self, other: "Place") -> bool:
        return self.match.line.block is other.match.line.block


class Compared:
    """One figure of a claim. `equal` has the places with its value, and `others` those of its kind with another."""

    def __init__(self, prompts: Prompts, claim: Claim, own: Clause, quantity: Quantity, matches: list[Match]) -> None:
        self.prompts, self.claim, self.own, self.quantity = prompts, claim, own, quantity
        self.words = own.stems or claim.stems
        self.is_name = quantity.figure in own.names
        self.is_count = not (quantity.figure.is_telling or quantity.unit.name)
        self._holders = prompts.holders(Feature(quantity.figure.forms, 1))
        places = list(itertools.islice(self._places(matches), _MOST_PLACES))
        self.is_compared = bool(matches) and len(places) < _MOST_PLACES
        self.equal = [each for each in places if quantity.restates(each.quantity) and self._is_meant(each)]
        self.others = [each for each in places if not quantity.restates(each.quantity)]

    @cached_property
    def is_held(self) -> bool:
        """Says whether any line has its value, whatever that belongs to there."""
        return bool(self.equal) or any(self.prompts.match_at(at).voice is not Voice.CALL for at in self._holders)

    @property
    def is_measure(self) -> bool:
        """Even a small number is no chance match with its unit."""
        return bool(self.quantity.unit.name) and any(each.quantity.unit.name for each in self.equal)

    @cached_property
    def agreeing(self) -> set[int]:
        """These are the lines that have it, and not as another thing's."""
        return {each.match.at for each in self.equal if each.is_about is not False}

    @property
    def disagreeing(self) -> set[int]:
        """These are the lines that have its digits, but as another thing's or in another unit."""
        same_digits = (each for each in self.others if self.has_digits_of(each))
        return {each.match.at for each in (*self.equal, *same_digits)} - self.agreeing

    @property
    def is_doubtful(self) -> bool:
        """Says whether it may be the wrong one of a text's figures, although that cannot be shown."""
        evidence = [each for each in self.equal if each.match.voice <= Voice.TEXT and each.is_about is not False]
        if not evidence or self.is_name:
            return False
        if all(self._lost_sign(each) or self._is_former(each) for each in evidence):
            return True
        best = max(map(self._closeness, evidence))
        others = (each for each in self.others if each.is_about is not False and any(map(each.is_beside, evidence)))
        return any(self._closeness(each) > best and not self.is_given_too(each) for each in others)

    def has_digits_of(self, place: Place) -> bool:
        return not set(place.quantity.figure.forms).isdisjoint(self.quantity.figure.forms)

    def is_given_too(self, place: Place) -> bool:
        """The claim may give that figure a place of its own, as in "from 9 to 17", or in another argument."""
        beside = self.claim.neighbours if self.claim.is_argument else self.own.quantities
        return any(each is not self.quantity and each.restates(place.quantity) for each in beside)

    def named(self, place: Place) -> float:
        """Returns how much of what the figure belongs to there is named in the claim."""
        return share(place.clause.stems, self.words | self.claim.context_stems)

    def subject(self, place: Place) -> set[str]:
        """Returns the words that say whose figure it is: those of its headings, and of its record or sentence."""
        clauses = statement_of(place.match, place.clause, self.claim)
        words = {word.stem for each in clauses for word in each.words if word.stem in each.stems}
        return words | stems_around(place.match, self.claim)

    def _places(self, matches: list[Match]) -> Iterator[Place]:
        # Two flights that are named together are not each other's.
        kind = shape_of(self.quantity.figure) if self.is_name else None
        names, holders = [each for each in names_of(self.claim, self.own) if shape_of(each) != kind], set(self._holders)
        # The lines that hold the figure go first, so that the limit never leaves only the others.
        for match in sorted(matches, key=lambda each: each.at not in holders):
            has_figure = match.voice is not Voice.CALL and match.line.wording.has_figure
            for clause in clauses_in(match, self.claim) if has_figure else ():
                alike = (each for each in clause.quantities if each.is_like(self.quantity))
                yield from (Place(match, clause, each, is_about(names, match, clause, self.claim)) for each in alike)

    def _is_meant(self, place: Place) -> bool:
        """A small number is in most prompts by chance."""
        if self.quantity.figure.is_telling or (self.quantity.unit.name and place.quantity.unit.name):
            return True
        if self.claim.is_argument and place.match.voice is not Voice.USER:
            return bool(self.words & place.clause.stems)
        return bool(place.is_about or (self.words | self.claim.context_stems) & stems_in(place.match, self.claim))

    def _closeness(self, place: Place) -> tuple[int, int, int]:
        """The words next to a figure count first, then those of its clause, and then those of its subject."""
        theirs = place.clause.stems if place.clause.key else place.clause.around(place.quantity)
        before, _ = self.own.frame_shared(self.quantity, place.clause, place.quantity)
        nearest = len(self.own.around(self.quantity) & theirs) + bool(before and before[0] in ("every", "per", "in"))
        return nearest, len(self.words & place.clause.stems), len(self.claim.stems & self.subject(place))

    def _lost_sign(self, place: Place) -> bool:
        has_word = any(word.plain in _FOR_MINUS for clause in self.claim.clauses for word in clause.words)
        return place.quantity.is_negative != self.quantity.is_negative and not has_word

    def _is_former(self, place: Place) -> bool:
        """This is the $9 of "rose from $9 to $12"."""
        text, quantity = place.clause.text, place.quantity
        is_start = text[: quantity.start].endswith("from ") and text[quantity.end :].startswith(" to ")
        return (
            is_start and quantity.amount is not None and len(self.own.quantities) == 1 and "from" not in self.claim.text
        )


def compare_figures(prompts: Prompts, claim: Claim, matches: list[Match]) -> list[Compared]:
    figures = [(own, each) for own in claim.clauses for each in own.quantities if not _numbers_item(own, each)]
    return [Compared(prompts, claim, *each, matches if at < MOST_FIGURES else []) for at, each in enumerate(figures)]


def _numbers_item(clause: Clause, quantity: Quantity) -> bool:
    """This is the 2 of "Option 2: …"."""
    return not quantity.figure.is_telling and clause.text[quantity.end :].lstrip("*_").startswith(":")
