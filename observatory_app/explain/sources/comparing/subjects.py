"""Tells whether a line, or one clause of it, is about the thing that a claim is about."""

import re

from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.finding import tool_stems
from observatory_app.explain.sources.prompts import Match
from observatory_app.explain.sources.surroundings import refers_back
from observatory_app.explain.sources.voices import Voice
from observatory_app.text.clauses import Clause
from observatory_app.text.figures import Figure
from observatory_app.text.languages import ENGLISH

_SPEAKS_OF_SELF = re.compile(r"\b(?:i|my|me|we|ich|mein\w*|je|mon|mi|я)\b|我", re.IGNORECASE)


def clauses_in(match: Match, claim: Claim) -> list[Clause]:
    wording = match.line.wording
    return wording.clauses(wording.language or claim.language or ENGLISH)


def stems_in(match: Match, claim: Claim) -> set[str]:
    return stems_around(match, claim).union(*(clause.stems for clause in clauses_in(match, claim)))


def stems_around(match: Match, claim: Claim) -> set[str]:
    return tool_stems(match.line).union(*(clause.stems for clause in _clauses_around(match, claim)))


def statement_of(match: Match, clause: Clause, claim: Claim) -> list[Clause]:
    """Returns the clauses of its sentence, or the fields of its record."""
    clauses = clauses_in(match, claim)
    if match.line.wording.fields:
        return [each for each in clauses if each.key or (each.text is clause.text and each.sentence == clause.sentence)]
    starts = sorted({each.sentence for each in clauses if each.sentence <= clause.sentence})
    first = starts[-2] if len(starts) > 1 and refers_back(clause.text[clause.sentence :]) else clause.sentence
    return [each for each in clauses if first <= each.sentence <= clause.sentence]


def _clauses_around(match: Match, claim: Claim) -> list[Clause]:
    return [
        clause for each in match.surroundings for clause in each.clauses(each.language or claim.language or ENGLISH)
    ]


def is_evidence(match: Match) -> bool:
    """What a user wants or believes is none, but a document that they paste is."""
    if match.voice is Voice.USER:
        return not _SPEAKS_OF_SELF.search(match.line.wording.words)
    return match.voice <= Voice.TEXT


def share(part: set[str], within: set[str]) -> float:
    return len(part & within) / len(part) if part else 0


def names_of(claim: Claim, own: Clause) -> list[Figure]:
    """Returns the codes, and long bare numbers, that say which thing a clause of the claim is about."""
    return names_in([own]) or names_in(claim.clauses) or claim.codes


def is_about(names: list[Figure], match: Match, clause: Clause, claim: Claim) -> bool | None:
    """Returns False if it names only another thing of the same kind, and None if it names none."""
    for clauses in ([clause], clauses_in(match, claim), _clauses_around(match, claim)) if names else ():
        theirs = names_in(clauses)
        if any(set(one.forms) & set(other.forms) for one in names for other in theirs):
            return True
        if {shape_of(each) for each in names} & {shape_of(each) for each in theirs}:
            return False
    return None


def shape_of(figure: Figure) -> str:
    """Flights HAT069 and HAT083 have one shape. So have bookings XEHM4B and 59XX6W, whose only rule is a length."""
    form = figure.forms[0]
    is_random = figure.kind == "code" and not re.fullmatch(r"[a-z]+\d\d+", form)
    return "?" * len(form) if is_random else re.sub(r"\d", "0", form)


def names_in(clauses: list[Clause]) -> list[Figure]:
    return [name for clause in clauses for name in clause.names]
