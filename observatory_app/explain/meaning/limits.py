"""What an entailment model gets wrong, and so is not asked: whether a line is about this case, and this person."""

import re
from collections.abc import Iterable

from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.comparing.subjects import clauses_in
from observatory_app.explain.sources.prompts import Match
from observatory_app.text.clauses import Clause
from observatory_app.text.languages import ENGLISH
from observatory_app.text.terms import terms_in

_OF_ITSELF = re.compile(r"\b(?:I|i|[Mm]y|me)\b")
_OF_HEARER = re.compile(r"\byour?\b", re.IGNORECASE)
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")
_PERSONAS = ("SYSTEM", "CHARACTER", "TEMPLATE")


def is_of_itself(claim: Claim) -> bool:
    return bool(_OF_ITSELF.search(claim.text))


def is_plain(claim: Claim) -> bool:
    """An agent that declines, gives a reason or fills in a label speaks of this case, and not of a rule."""
    declines = is_of_itself(claim) and any(each.negation for each in claim.clauses)
    return not (declines or claim.has_label or _has_condition(claim.clauses))


def holds_always(match: Match, claim: Claim) -> bool:
    """A figure that a line sets, as in "within 30 days", is a condition too if the sentence has none."""
    clauses = clauses_in(match, claim)
    has_bound = any(each.quantities for each in clauses) and not any(each.quantities for each in claim.clauses)
    return not (_has_condition(clauses) or has_bound)


def is_of_the_same(match: Match, claim: Claim, question: str) -> bool:
    """An instruction's "you" is the agent. And a sentence that names nothing is about what the question names."""
    line = match.line
    is_instruction = line.block.in_system or line.provider_name in _PERSONAS
    if is_instruction and _OF_HEARER.search(line.text) and _OF_HEARER.search(claim.text):
        return False
    names = set(terms_in(" ".join(_NAME.findall(line.wording.said))))
    is_unnamed = bool(_OF_HEARER.search(claim.text)) and not _NAME.search(claim.text)
    return not (names and is_unnamed and claim.language is ENGLISH) or not names.isdisjoint(
        terms_in(f"{question} {claim.text}")
    )


def names_what_stands_elsewhere(match: Match, claim: Claim) -> bool:
    """A text about two hotels says of each what is not true of the other, and may name it only once, above."""
    near = " ".join([match.line.text, *(each.text for each in match.surroundings)])
    is_unnamed = claim.language is ENGLISH and not _NAME.search(match.line.wording.said)
    return is_unnamed and any(name in match.line.block.text and name not in near for name in _NAME.findall(claim.text))


def _has_condition(clauses: Iterable[Clause]) -> bool:
    """An "only" by itself, as in "cash only", holds in every case."""
    return any(each.conditions - {"only"} for each in clauses)
