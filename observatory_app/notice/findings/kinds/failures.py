"""Failed, timed-out or silent turns rose."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from observatory_app.models import Finding, Status, Tally
from observatory_app.models.turns import RUNNING_PATIENCE
from observatory_app.notice.findings.history import History
from observatory_app.notice.findings.kind import Candidate, Kind, share
from observatory_app.notice.findings.rates import Rate
from observatory_app.notice.findings.rises import Point, Rise, Rule
from observatory_app.text.times import QUARTER_HOUR
from observatory_app.turns.records import TurnRecord

# Each has what it is called, the statuses that count, and its rule.
_WATCHED = {
    "failed": ("failed or timed out", (Status.FAILED, Status.TIMEOUT), Rule(5, 15, 3, 0.05, assumes_health=True)),
    "silent": ("got no reply", (Status.SILENT,), Rule(20, 22, 2, 0.3, habit=3, comes_in_runs=True)),
}


def find(history: History) -> Iterator[Candidate]:
    by_time = _statuses(history)
    for key in _WATCHED:
        yield from _rate(history, key, by_time).find(history.known(KIND.name))


def follow(history: History, finding: Finding) -> Candidate | None:
    by_time = _statuses(history)
    return _rate(history, finding.key, by_time).follow(finding)


def _rate(history: History, key: str, by_time: list[tuple[int, Counter[str]]]) -> Rate:
    verb, statuses, rule = _WATCHED[key]

    def describe(candidate: Candidate, rise: Rise) -> Candidate:
        before = f", against {share(rise.hits_before, rise.trials_before)} before" if rise.trials_before else ""
        candidate.title = f"{rise.hits:,} of {rise.trials:,} turns {verb} ({share(rise.hits, rise.trials)}){before}."
        candidate.details |= {"chart": "statuses", "filter": {"status": ",".join(statuses)}, "quotes": "error"}
        return candidate

    return Rate(
        history,
        key,
        [Point(at, counts.total(), sum(counts[each] for each in statuses)) for at, counts in by_time],
        rule,
        error_of=lambda record: _error(record) if record.turn.status in statuses else None,
        trials_between=lambda since, until: history.totals(since, until).statuses.total(),
        describe=describe,
        statuses=[*statuses, Status.RUNNING] if Status.TIMEOUT in statuses else statuses,
    )


def _statuses(history: History) -> list[tuple[int, Counter[str]]]:
    by_time, overdue = defaultdict[int, Counter[str]](Counter), history.now - RUNNING_PATIENCE
    for status, series in history.points(Tally.Kind.STATUS).items():
        for at, counts in series:
            if status != Status.UNKNOWN and (status != Status.RUNNING or at <= overdue):
                by_time[at][Status.TIMEOUT if status == Status.RUNNING else status] += counts.turns
    # The totals know only when a turn began, and one that still sends steps has not timed out.
    for began in history.long_running:
        at = began if began in by_time else began // QUARTER_HOUR * QUARTER_HOUR
        by_time[at] -= Counter({Status.TIMEOUT: 1})
    return sorted(each for each in by_time.items() if each[1])


def _error(record: TurnRecord) -> str:
    return record.turn.error or next((call.error for call in record.calls if call.error), "")


def _quote(finding: Finding, records: Sequence[TurnRecord]) -> str | None:
    return next(filter(None, map(_error, records)), None) if finding.key == "failed" else None


KIND = Kind(
    "failures",
    find,
    follow,
    "Open one of the turns: its error or its thought gives the cause. Check the model's key, credit and status.",
    is_trouble=True,
    quote=_quote,
)
