"""The life of a finding. It opens against a baseline, and closes once, on evidence or by an operator's word.

Nothing here writes. `records.py` stores what comes of it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from observatory_app.models import Finding
from observatory_app.notice.findings.history import History
from observatory_app.notice.findings.kind import STEPS_OF_WEIGHT, Candidate, Ending, Kind, covered_until
from observatory_app.notice.findings.kinds import KINDS

_MOST_OF_A_KIND = 20


class Step(NamedTuple):
    """A finding that has changed in memory."""

    finding: Finding
    # These replace its evidence, unless there are none.
    turns: Sequence[int] = ()
    seen_at: int = 0
    is_mistaken: bool = False


def advance(history: History, kind: Kind) -> Iterator[Step]:
    known = history.known(kind.name)
    # 1. Each open finding is held against its own baseline.
    for finding in [each for each in known if each.is_open]:
        news = kind.follow(history, finding)
        if isinstance(news, Ending):
            close(finding, news)
            yield Step(finding, is_mistaken=news.is_mistaken)
        elif news:
            yield _updated(finding, news)
    # 2. Whatever no finding covers is a new one.
    found = sorted((each for each in kind.find(history) if each.turns), key=lambda e: (bool(e.ending), -e.weight))
    for candidate in sorted(found[:_MOST_OF_A_KIND], key=lambda each: each.since):
        same = [each for each in known if (each.key, each.cause) == (candidate.key, candidate.cause)]
        if not kind.is_trouble and (standing := next((each for each in same if each.is_open), None)):
            yield _updated(standing, candidate)
        elif candidate.since > covered_until(same):
            known.append(_opened(history, kind, candidate))
            yield _updated(known[-1], candidate)


def close(finding: Finding, ending: Ending) -> None:
    finding.is_open, finding.resolved_at, finding.ending = False, ending.at, ending.reason
    finding.covers_until = ending.at if ending.covers_until is None else ending.covers_until


def _opened(history: History, kind: Kind, candidate: Candidate) -> Finding:
    return Finding(
        agent=history.agent,
        environment=history.environment,
        kind=kind.name,
        key=candidate.key,
        cause=candidate.cause,
        is_open=True,
        since=candidate.since,
        provider_name=candidate.provider_name,
        baseline=candidate.baseline,
    )


def _updated(finding: Finding, candidate: Candidate) -> Step:
    rank = len(KINDS) - list(KINDS).index(finding.kind)
    finding.importance = rank * STEPS_OF_WEIGHT + round(candidate.weight * (STEPS_OF_WEIGHT - 1))
    finding.title, finding.details = candidate.title, finding.details | candidate.details | {"bars": candidate.bars}
    if candidate.ending:
        close(finding, candidate.ending)
    return Step(finding, candidate.turns, candidate.seen_at)
