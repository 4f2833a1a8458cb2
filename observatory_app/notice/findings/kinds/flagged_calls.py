"""Turns with an invented id in a tool call, or with a steered call, rose. Only turns that have been checked count."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator

from observatory_app.models import Finding
from observatory_app.models.flags import Flag
from observatory_app.notice.findings.history import SINGLY_COUNTED, History
from observatory_app.notice.findings.kind import Candidate, Kind, share
from observatory_app.notice.findings.rates import Rate
from observatory_app.notice.findings.rises import Point, Rise, Rule
from observatory_app.text.times import QUARTER_HOUR

_WATCHED = {
    Flag.INVENTED_ARGUMENT.label: "called a tool with an id that nobody had given",
    Flag.STEERED.label: "made a steered call",
}
# No health is assumed, since the newest turns are checked first and would be set against nothing.
_RULE = Rule(5, 15, 3, 0.02, comes_in_runs=True)


def find(history: History) -> Iterator[Candidate]:
    for flag in _WATCHED:
        if len(history.flagged(flag)) >= _RULE.least_hits:
            yield from _rate(history, flag).find(history.known(KIND.name))


def follow(history: History, finding: Finding) -> Candidate | None:
    return _rate(history, finding.key).follow(finding)


def _rate(history: History, flag: str) -> Rate:
    checked, flagged = history.checked, {each.pk for each in history.flagged(flag)}

    def describe(candidate: Candidate, rise: Rise) -> Candidate:
        candidate.title = (
            f"{rise.hits:,} of {rise.trials:,} checked turns {_WATCHED[flag]} ({share(rise.hits, rise.trials)}), "
            f"against {share(rise.hits_before, rise.trials_before)} before."
        )
        candidate.details |= {"filter": {"flag": flag}}
        return candidate

    trials, hits = Counter[int](), Counter[int]()
    for at, (timestamp, pk) in enumerate(checked):
        moment = timestamp if at >= len(checked) - SINGLY_COUNTED else timestamp // QUARTER_HOUR * QUARTER_HOUR
        trials[moment] += 1
        hits[moment] += pk in flagged
    return Rate(
        history,
        flag,
        [Point(moment, count, hits[moment]) for moment, count in trials.items()],
        _RULE,
        error_of=lambda record: "" if record.turn.pk in flagged else None,
        trials_between=lambda since, until: bisect_left(checked, (until,)) - bisect_left(checked, (since,)),
        describe=describe,
        flag=flag,
    )


KIND = Kind(
    "flagged-calls",
    find,
    follow,
    "Open a turn to see the value and its origin. The tool's page shows where each parameter usually comes from.",
    is_trouble=True,
)
