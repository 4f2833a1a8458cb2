"""The share of turns that were rated bad, or got a thumb down, rose."""

from collections import Counter
from collections.abc import Iterator, Sequence

from observatory_app.models import Finding, Tally
from observatory_app.notice.findings.history import History, Place
from observatory_app.notice.findings.kind import Candidate, Kind, share
from observatory_app.notice.findings.rates import Rate
from observatory_app.notice.findings.rises import Point, Rise, Rule
from observatory_app.text import times

_KEY = "bad"
_RULE = Rule(10, 12, 2, 0.02, comes_in_runs=True)
# A thumb comes some time after its turn, so the newest turns look better than they will.
_UNRATED_FOR = times.HOUR
_LEAST_GOOD = 10
# If good ratings rose by this part of the factor by which the bad ones did, then people only rate more.
_IN_STEP = 0.6


def find(history: History) -> Iterator[Candidate]:
    if len(history.bad) >= _RULE.least_hits:
        found = _rate(history).find(history.known(KIND.name))
        yield from (each for each in found if not _is_only_rated_more(history, each))


def follow(history: History, finding: Finding) -> Candidate | None:
    return _rate(history).follow(finding)


def _rate(history: History) -> Rate:
    bad = {pk for _, pk in history.bad}

    def describe(candidate: Candidate, rise: Rise) -> Candidate:
        candidate.title = (
            f"{rise.hits:,} of {rise.trials:,} turns were rated bad ({share(rise.hits, rise.trials)}), "
            f"against {share(rise.hits_before, rise.trials_before)} before."
        )
        candidate.seen_at = history.rated_at(candidate.turns)
        candidate.details |= {"filter": {"rating": "bad"}, "score": "", "unit": "turn"}
        return candidate

    return Rate(
        history,
        _KEY,
        _points(history),
        _RULE,
        error_of=lambda record: "" if record.turn.pk in bad else None,
        trials_between=lambda since, until: history.totals(since, until).statuses.total(),
        describe=describe,
        places=history.bad,
    )


def _points(history: History) -> list[Point]:
    turns = Counter[int]()
    for series in history.points(Tally.Kind.STATUS).values():
        for at, counts in series:
            turns[at] += counts.turns
    bad = Counter(at if at in turns else at // times.QUARTER_HOUR * times.QUARTER_HOUR for at, _ in history.bad)
    rated_until = max(history.now - _UNRATED_FOR, *(at for at, _ in (*history.bad[-1:], *history.good[-1:])), 0)
    return [Point(at, count, min(bad[at], count)) for at, count in sorted(turns.items()) if at <= rated_until]


def _is_only_rated_more(history: History, found: Candidate) -> bool:
    """Thumbs that are newly collected, or an operator's first review, raise the bad ratings with the good ones."""
    until = found.ending.at if found.ending else history.end

    def counts(places: Sequence[Place]) -> tuple[int, int]:
        return sum(at < found.since for at, _ in places), sum(found.since <= at <= until for at, _ in places)

    (bad_before, bad), (good_before, good) = counts(history.bad), counts(history.good)
    if good < _LEAST_GOOD:
        return False
    return good_before < _LEAST_GOOD or good / good_before >= _IN_STEP * bad / (bad_before + 1)


KIND = Kind(
    "bad-ratings",
    find,
    follow,
    "Read the comments, and see what these turns share. Check the change log for that time.",
    is_trouble=True,
)
