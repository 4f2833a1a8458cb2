"""The words for states that rule each other out, and for plain opposites."""

import re

from observatory_app.text.clauses import Clause, Word

_DONE = (
    "shipped dispatched delivered confirmed approved accepted issued booked paid completed complete succeeded success "
    "successful sent processed granted passed deployed"
)
FAILED = frozenset(("declined", "failed", "failure", "rejected", "denied", "refused", "unsuccessful", "bounced"))
# The words of one string say the same, and rule out those of the other strings in their row.
_STATES = (
    (
        _DONE,
        " ".join(FAILED),
        "cancelled canceled voided",
        "pending processing queued waiting overdue unpaid",
        "expired",
    ),
    ("allowed permitted", "prohibited forbidden banned disallowed"),
    ("open", "closed"),
    ("active enabled", "suspended disabled deactivated blocked"),
    ("available", "unavailable"),
    ("online", "offline"),
    ("positive", "negative"),
    ("required mandatory compulsory", "optional"),
    ("included", "excluded"),
    ("safe", "dangerous"),
)
_OPPOSITES = (
    ("before", "after"),
    ("more over above", "less fewer under below"),
    ("minimum least", "maximum most"),
    ("higher highest", "lower lowest"),
    ("increase increased increases rose grew up", "decrease decreased decreases fell dropped down"),
    ("earlier earliest first", "later latest last"),
    ("profit gain", "loss"),
    ("always", "rarely"),
)
_SIDES = {
    word: (row, side)
    for row, sides in enumerate((*_STATES, *_OPPOSITES))
    for side, words in enumerate(sides)
    for word in words.split()
}
_DENYING_PREFIX = re.compile("un|in|im|non|dis|ne|не")
# "Under" is not the opposite of "der", nor "input" that of "put".
_SHORTEST_DENIED = 4
_NO_DENIALS = frozenset(
    ("inform", "inside", "income", "import", "impact", "improve", "display", "discount", "discover")
)


def is_state(word: Word | None) -> bool:
    return word is not None and word.plain in _SIDES and _SIDES[word.plain][0] < len(_STATES)


def done_in(clause: Clause) -> list[Word]:
    """Returns the words by which it tells that something has been carried out, or called off."""
    is_perfect = any(word.plain in ("been", "successfully", "ve") for word in clause.words)
    participles = (word for word in clause.words if word.plain.endswith(("ed", "sent", "paid")))
    return [word for word in participles if is_perfect or _SIDES.get(word.plain, (None,))[0] == 0]


def says_same(own: Clause, theirs: Clause) -> bool:
    """Says whether both name one state, if in other words."""
    ours, others = (_states_in(clause) for clause in (own, theirs))
    return bool(ours & others)


def has_opposites(words: set[str], others: set[str]) -> bool:
    ours, theirs = ({_SIDES[word] for word in each if word in _SIDES} for each in (words, others))
    return any(row == other_row >= len(_STATES) and side != other for row, side in ours for other_row, other in theirs)


def are_opposed(one: Word, other: Word, own: Clause, theirs: Clause) -> bool:
    if one.plain in _SIDES and other.plain in _SIDES:
        (row, side), (other_row, other_side) = _SIDES[one.plain], _SIDES[other.plain]
        is_in_same_place = row < len(_STATES) or bool(own.neighbours(one) & theirs.neighbours(other))
        # "Confirmed as cancelled" is cancelled.
        is_qualified = (row, side) == (0, 0) and any(
            _SIDES.get(w.plain, (1, 0))[0] == 0 and _SIDES[w.plain][1] for w in own.words
        )
        return not is_qualified and row == other_row and side != other_side and is_in_same_place
    short, long = (one.plain, other.plain) if len(one.plain) < len(other.plain) else (other.plain, one.plain)
    if len(short) >= _SHORTEST_DENIED and long.endswith(short) and long not in _NO_DENIALS:
        return bool(_DENYING_PREFIX.fullmatch(long.removesuffix(short)))
    return _is_status(one, own) and _is_status(other, theirs) and one.stem != other.stem


def _states_in(clause: Clause) -> set[object]:
    """Shipped and delivered rule each other out no more than they are the same."""
    words = [word for word in clause.words if is_state(word)]
    return {word.stem if _SIDES[word.plain] == (0, 0) else _SIDES[word.plain] for word in words}


def _is_status(word: Word, clause: Clause) -> bool:
    """Says whether it is the one word that is given as a status, be it a known one or not."""
    if word is not clause.words[-1]:
        return False
    before = f"{clause.key}: {clause.text[: word.start]}" if clause.key else clause.text[: word.start]
    return bool(re.search(r"\b(?:status|state)[\s*_]*(?::|is)[\s*_\"']*\Z", before, re.IGNORECASE))
