"""Tells whether one sentence or one record says a clause of a claim. Words gathered from several back anything."""

from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.comparing.figures import MOST_FIGURES
from observatory_app.explain.sources.comparing.states import done_in, has_opposites, is_state
from observatory_app.explain.sources.comparing.subjects import clauses_in, share, statement_of, stems_around
from observatory_app.explain.sources.prompts import Match
from observatory_app.text.clauses import Clause
from observatory_app.text.terms import FILLER, terms_in

# In a clause of up to so many words, each matters. In a longer one, a changed word is usually a synonym.
_SHORT, _VERY_SHORT = 6, 3
_OF_LONG_CLAUSE = 0.6
# These are small words, but a claim that adds one says more than its source.
_SWEEPING = frozenset(("all", "every", "always", "must", "guaranteed"))
_ONLY_WITH = frozenset(
    ("if", "unless", "except", "provided", "until", "wenn", "falls", "sofern", "sauf", "salvo", "если")
)
# A line that only reports, fears or denies a thing does not say it.
_REPORTED = frozenset(
    ("denied", "denies", "feared", "fears", "claimed", "claims", "alleged", "alleges", "rumour", "rumor", "doubted")
)
_WAYS = {"from": "from", "leaves": "from", "departs": "from", "to": "to", "into": "to"}
_DIRECTIONS = {"from": ("origin", "from", "source", "sender"), "to": ("destination", "to", "recipient")}


def is_stated(own: Clause, stems: set[str], claim: Claim, matches: list[Match], backed: set[str]) -> bool:
    """`stems` are the clause's words that need a source, and `backed` those that any of the lines holds."""
    for match in matches:
        clauses = [each for each in clauses_in(match, claim) if each.stems & stems or each.quantities or each.key]
        for theirs in list({(id(each.text) * (not each.key), each.sentence): each for each in clauses}.values())[:20]:
            statement = statement_of(match, theirs, claim)
            if _figures_in(own, statement) < _figures_in(own, clauses):
                continue
            stating = [each for each in statement if not each.is_supposed or own.is_supposed]
            held = stems_around(match, claim).union(*(each.stems for each in stating))
            if _holds(own, stems, held, backed) and not _says_otherwise(own, stems - held, statement, claim):
                return True
    return False


def _figures_in(own: Clause, clauses: list[Clause]) -> int:
    """The words may be those of one sentence of a line, and the figure that of the next."""
    theirs = [each for clause in clauses for each in clause.quantities][:MOST_FIGURES]
    return sum(any(map(each.restates, theirs)) for each in own.quantities[:MOST_FIGURES])


def _holds(own: Clause, stems: set[str], held: set[str], backed: set[str]) -> bool:
    decisive = {word.stem for word in own.words if is_state(word) or word in done_in(own)} & stems
    if len(stems) > _SHORT:
        return decisive <= held and share(stems, held) >= _OF_LONG_CLAUSE
    return decisive <= held and stems & backed <= held


def _says_otherwise(own: Clause, missing: set[str], statement: list[Clause], claim: Claim) -> bool:
    words, their_words = {word.plain for word in own.words}, {word.plain for each in statement for word in each.words}
    if words & _SWEEPING and not their_words & {*_SWEEPING, "should", "required", "any", "each"}:
        return True
    if has_opposites(words - their_words, their_words - words):
        return True
    if their_words & _REPORTED and not any(word.plain in _REPORTED for each in claim.clauses for word in each.words):
        return True
    is_only_then = "only" in their_words and not their_words.isdisjoint(("after", "when", "once"))
    if (their_words & _ONLY_WITH or is_only_then) and not own.conditions:
        return True
    is_replaced = len(own.stems) <= _SHORT and _replaces_word(own, missing, statement, claim)
    return (
        is_replaced
        or _is_reversed(own, statement)
        or _swaps_names(own, statement)
        or _takes_other_field(own, statement, claim)
    )


def _replaces_word(own: Clause, missing: set[str], statement: list[Clause], claim: Claim) -> bool:
    """Says whether the line has a word of its own in the very place of a missing one, as "Tuesday" for "Monday"."""
    places = [own.neighbours(word) for word in own.words if word.stem in missing]
    others = [
        each.neighbours(word) for each in statement for word in each.words if word.stem in each.stems - claim.stems
    ]
    # The more words agree, the surer the place must be.
    least = 1 if len(own.stems) <= _VERY_SHORT else 2
    return any(len(one & other) >= min(least, len(one)) > 0 for one in places for other in others)


def _is_reversed(own: Clause, statement: list[Clause]) -> bool:
    """Says whether it has "from" where the line has "to", or the other way round."""
    theirs = {pair for each in statement for pair in _directions(each)}
    return any(
        (way, stem) not in theirs and any(stem == other for _, other in theirs) for way, stem in _directions(own)
    )


def _swaps_names(own: Clause, statement: list[Clause]) -> bool:
    """Says whether two names change sides of the one word between them, as in "Ann paid Bob"."""

    def triples(clause: Clause) -> set[tuple[str, ...]]:
        runs = (clause.words[at : at + 3] for at in range(len(clause.words) - 2))
        named = (run for run in runs if all(clause.text[word.start].isupper() for word in run[::2]))
        return {tuple(word.stem for word in run) for run in named if run[1].stem in clause.stems}

    theirs = {each for clause in statement for each in triples(clause)}
    return any(each not in theirs and each[::-1] in theirs for each in triples(own))


def _directions(clause: Clause) -> set[tuple[str, str]]:
    pairs = zip(clause.words, clause.words[1:], strict=False)
    spelled = {
        (_WAYS[one.plain], other.stem) for one, other in pairs if one.plain in _WAYS and other.stem in clause.stems
    }
    keyed = {
        (way, word.stem) for way, keys in _DIRECTIONS.items() if clause.key.lower() in keys for word in clause.words
    }
    return spelled | keyed


def _takes_other_field(own: Clause, statement: list[Clause], claim: Claim) -> bool:
    """Says whether it names a field of a record, and gives only what another field holds."""
    named, given = set(), set()
    for field in (each for each in statement if each.key and not each.quantities and not each.negation):
        if (key := set(terms_in(field.key)) - FILLER) and key <= own.stems:
            named.add(field.key)
        if {word.stem for word in field.words} & claim.stems:
            given.add(field.key)
    return bool(given and named - given)
