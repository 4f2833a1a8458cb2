"""Finds a line that says the same words as a claim, but denies them or has the opposite of one of them."""

from collections.abc import Iterator
from typing import NamedTuple

from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.comparing.states import are_opposed, is_state, says_same
from observatory_app.explain.sources.comparing.subjects import (
    clauses_in,
    is_about,
    is_evidence,
    names_in,
    names_of,
    share,
    stems_in,
)
from observatory_app.explain.sources.finding import tool_stems
from observatory_app.explain.sources.prompts import Match
from observatory_app.explain.sources.verdicts import Difference
from observatory_app.text.clauses import Clause, Word
from observatory_app.text.languages import ENGLISH
from observatory_app.text.patterns import Span
from observatory_app.text.terms import FILLER, terms_in

# With fewer of each other's words, two clauses are as often about two things, of which one is so and one is not.
_OF_CLAIM, _OF_LINE = 0.75, 0.5
_STANDS_ALONE = 3
_MOST_CLAUSES = 30
_WORDS_OF_STATE = 2
_BOUNDS = frozenset(
    ("within", "after", "before", "over", "under", "above", "below", "more", "less", "beyond", "outside")
)
_DAYS = frozenset(("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "weekend", "holiday"))
_ONLY_POSSIBLE = frozenset(("will", "ll", "would", "could", "might", "once", "should"))


class Pair(NamedTuple):
    match: Match
    own: Clause
    theirs: Clause
    # This is the share of the claim's clause that the line holds.
    overlap: float
    # These are the two words that are each other's opposites, the claim's first.
    opposed: tuple[Word, Word] | None

    @property
    def disagrees(self) -> bool:
        """A denied opposite agrees, as "not open" does with "closed"."""
        is_denied = bool(self.own.negation) != bool(self.theirs.negation)
        return is_denied != bool(self.opposed)


def opposite_of(claim: Claim, matches: list[Match], question: str) -> Iterator[Difference]:
    evidence = [each for each in matches if is_evidence(each)]
    for own in [clause for clause in claim.clauses if clause.words and not clause.is_supposed][:_MOST_CLAUSES]:
        pairs = [pair for match in evidence for pair in _pairs(claim, own, match)]
        best = max(pairs, key=lambda pair: (pair.overlap, -pair.match.voice, not pair.disagrees), default=None)
        if best and best.disagrees and _is_plain(claim, best) and _is_of_that_day(claim, best, question):
            yield _difference(best)


def is_doubtful(claim: Claim, match: Match) -> bool:
    """Says whether the line's nearest clause has another negation or an opposite, even if that proves no difference."""
    for own in (clause for clause in claim.clauses if clause.stems and not clause.is_supposed):
        clauses = [each for each in clauses_in(match, claim) if own.stems & each.stems]
        pairs = [Pair(match, own, each, share(own.stems, each.stems), _opposed(own, each)) for each in clauses]
        nearest = max(pairs, key=lambda pair: (pair.overlap, _may_deny(pair.theirs), not pair.disagrees), default=None)
        if nearest and nearest.disagrees and nearest.overlap >= _OF_LINE:
            return True
    return False


def _pairs(claim: Claim, own: Clause, match: Match) -> Iterator[Pair]:
    held, names = stems_in(match, claim), names_of(claim, own)
    for theirs in [each for each in clauses_in(match, claim) if each.words and not each.is_supposed][:_MOST_CLAUSES]:
        is_related = own.stems & theirs.stems or names or theirs.key or match.line.wording.label
        opposed = _opposed(own, theirs) if is_related else None
        if not (opposed or says_same(own, theirs) or (own.stems & theirs.stems and _may_deny(theirs))):
            continue
        if (is_same_thing := is_about(names, match, theirs, claim)) is False:
            continue
        states = {word.stem for word in (*own.words, *theirs.words) if is_state(word)}
        aside = {word.stem for word in opposed} if opposed else states if says_same(own, theirs) else set()
        rest, their_rest = own.stems - aside, theirs.stems - aside
        if (
            aside & states
            and _is_state_of(claim, match, theirs, rest)
            and (is_same_thing or share(rest, held) >= _OF_LINE)
        ):
            # A record has one state, whatever else the claim says of the same thing.
            yield Pair(match, own, theirs, 1, opposed)
            continue
        # "Debug is disabled" says what `"debug": false` does, and a warning's text is no state of its record.
        if theirs.key and (aside & states or (theirs.negation and states - theirs.stems)):
            continue
        is_yes_or_no = (
            theirs.key
            and (theirs.negation or theirs.text.lower() in ("true", "yes"))
            and set(terms_in(theirs.key)) - FILLER <= own.stems
        )
        if is_yes_or_no and (is_same_thing or share(own.stems, held) >= _OF_LINE):
            yield Pair(match, own, theirs, 1, None)
            continue
        overlap = share(rest, held if theirs.key else theirs.stems) if rest else float(bool(is_same_thing))
        pair = Pair(match, own, theirs, overlap, opposed)
        if overlap >= _OF_CLAIM and (
            theirs.key or not pair.disagrees or not their_rest or share(their_rest, rest) >= _OF_LINE
        ):
            yield pair


def _may_deny(clause: Clause) -> bool:
    """Of a record's fields, only one that is true or false affirms or denies anything."""
    return not clause.key or bool(clause.negation) or clause.text.lower() in ("true", "yes") or len(clause.words) > 2


def _is_state_of(claim: Claim, match: Match, field: Clause, words: set[str]) -> bool:
    """Says whether it is a record's field, and the claim's words name no other field of that record."""
    others = (each for each in clauses_in(match, claim) if each.key and each is not field and not names_in([each]))
    is_other_field = any(
        set(terms_in(each.key)) <= words - tool_stems(match.line) for each in others if each.quantities
    )
    is_one_word = len(field.words) <= _WORDS_OF_STATE + len(match.line.wording.label.split())
    return bool(field.key or match.line.wording.label) and is_one_word and not is_other_field


def _opposed(own: Clause, theirs: Clause) -> tuple[Word, Word] | None:
    if says_same(own, theirs):
        return None
    plain, their_plain = {word.plain for word in own.words}, {word.plain for word in theirs.words}
    ours, others = (
        [w for w in own.words if w.plain not in their_plain],
        [w for w in theirs.words if w.plain not in plain],
    )
    return next(((one, other) for one in ours for other in others if are_opposed(one, other, own, theirs)), None)


def _is_plain(claim: Claim, pair: Pair) -> bool:
    """A condition on one side, or a plan, may well make both true."""
    own, theirs = pair.own, pair.theirs
    if own.conditions != theirs.conditions:
        return False
    # A clause such as "it cannot be cancelled" leaves its subject to the rest of its sentence.
    first = next((word for word in own.words if word.stem in own.stems), None)
    is_short = len(own.stems) < _STANDS_ALONE or first == own.denied
    is_short = is_short and not (theirs.key or (pair.opposed and is_state(pair.opposed[0])))
    aside = {word.stem for word in pair.opposed or ()}
    if (is_short or own.conditions) and share(claim.stems - aside, stems_in(pair.match, claim)) < _OF_CLAIM:
        return False
    if pair.opposed:
        is_planned = any(word.plain in _ONLY_POSSIBLE for word in own.words) and is_state(pair.opposed[0])
        return not (own.negation or theirs.negation or (is_planned and theirs.key))
    negated, other = (own, theirs) if own.negation else (theirs, own)
    denied = negated.denied
    if negated.key:
        return set(terms_in(negated.key)) - FILLER <= other.stems
    # "Not after 30 days" is "within 30 days".
    if len({_BOUNDS.intersection(word.plain for word in each.words) for each in (own, theirs)}) > 1:
        return False
    # To deny more narrowly than the line allows is no contradiction.
    if negated is own and share(own.stems, stems_in(pair.match, claim)) <= _OF_CLAIM and not says_same(own, theirs):
        return False
    # "No changes" denies a thing, and not the doing of "change".
    if denied and negated.negation and negated.negation.plain == "no" and claim.language in (ENGLISH, None):
        return denied.plain in {word.plain for word in other.words}
    is_of_shared_word = denied is not None and (_has_word(other, denied) or says_same(own, theirs))
    return is_of_shared_word and (len(own.stems & theirs.stems) > 1 or own.stems == theirs.stems or is_state(denied))


def _is_of_that_day(claim: Claim, pair: Pair, question: str) -> bool:
    """A shop that is closed on Sundays is open on the day that the user asked about."""
    days = _DAYS & {word.plain.removesuffix("s") for word in pair.theirs.words}
    return not days or any(day in f"{claim.text} {question}".lower() for day in days)


def _has_word(clause: Clause, word: Word) -> bool:
    """The stem alone would take "assistance" for "assist"."""
    return any(each.stem == word.stem and abs(len(each.plain) - len(word.plain)) <= len("ing") for each in clause.words)


def _difference(pair: Pair) -> Difference:
    spans = [(word.start, word.end) for word in pair.opposed] if pair.opposed else _denial(pair.own, pair.theirs)
    return Difference(pair.match, spans[0], pair.theirs.text[slice(*spans[1])])


def _denial(own: Clause, theirs: Clause) -> list[Span]:
    """One side is the negation with its word, and the other that word alone."""
    denied = {word.stem for word in (own.denied, theirs.denied) if word} | set(terms_in(theirs.key))
    spans = []
    for clause in (own, theirs):
        words = [
            clause.negation,
            clause.denied or next((w for w in clause.words if w.stem in denied), None),
        ]
        places = [at for word in words if word for at in (word.start, word.end)] or [clause.start, clause.end]
        spans.append((min(places), max(places)))
    return spans
