"""How a claim stands to the prompts."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.text.patterns import Span


class Verdict(StrEnum):
    SUPPORTED = "supported"
    PARTIAL = "partial"
    DIFFERS = "differs"
    COMPUTED = "computed"
    UNSOURCED = "unsourced"
    NONE = "none"


class Difference(NamedTuple):
    match: Match
    # This is a place in the claim.
    span: Span
    # This is what the line says in its place.
    line: str


class Judgement(NamedTuple):
    verdict: Verdict
    matches: Sequence[Match] = ()
    differences: Sequence[Difference] = ()
    # These are the places in the claim of the figures that no line holds, and that were not worked out.
    unsourced: Sequence[Span] = ()
    # This is how a computed figure comes about, such as "120 × 3".
    working: str = ""
    is_by_meaning: bool = False


class Checker(NamedTuple):
    name: str
    find: Callable[[Prompts, Claim], list[Match]]
    compare: Callable[[Prompts, Claim, list[Match]], Judgement]

    def judge(self, prompts: Prompts, claim: Claim) -> Judgement:
        return self.compare(prompts, claim, self.find(prompts, claim))
