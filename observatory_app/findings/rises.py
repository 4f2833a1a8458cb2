"""Finds the stretches in which a rate stood far above what it had been.

A cumulative sum (Page's CUSUM) marks where the rate may have risen. The rise counts only if a likelihood-ratio test
of the turns since then against those before passes a bar that is set for being tried after every turn.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_RECOVERY_EVIDENCE = 7
_LEAST_RECOVERED = 10
_STARTS_TRIED = 200


class Point(NamedTuple):
    timestamp: int
    trials: int
    hits: int


class Rule(NamedTuple):
    least_hits: int
    # This is the logarithm of the likelihood ratio. Chance reaches 15 about once in twenty million tries.
    evidence: float
    # The rate must be this many times the earlier one, and close this much of the gap between that and 1.
    factor: float
    gap: float
    # With this, trouble from the first turn on is judged against an ordinary agent's rate.
    assumes_health: bool = False
    # Something that rises this often in a fortnight is a habit, such as a room that is silent at night.
    habit: float = math.inf


@dataclass
class Rise:
    since: int
    seen_at: int
    trials: int
    hits: int
    trials_before: int
    hits_before: int
    ended_at: int | None = None

    @property
    def rate(self) -> float:
        return self.hits / self.trials

    @property
    def rate_before(self) -> float:
        return self.hits_before / self.trials_before if self.trials_before else 0


def latest_rise(points: Sequence[Point], rule: Rule) -> Rise | None:
    if sum(point.hits for point in points) < rule.least_hits:
        return None
    rises = list(_rises([point for point in points if point.trials > 0], rule))
    return rises[-1] if 0 < len(rises) < rule.habit else None


def _rises(points: list[Point], rule: Rule) -> Iterator[Rise]:
    # The turns before `settled` are either in a rise, or in the usual rate.
    trials = hits = settled = at = 0
    excess = 0.0
    while at < len(points):
        usual = (hits + 0.5) / (trials + 40) if rule.assumes_health else (hits + 0.5) / (trials + 1)
        excess = excess + _favouring(points[at], _risen(usual, rule), usual)
        at += 1
        start = _start_of_rise(points[settled:at], trials, hits, rule) if excess > 0 and points[at - 1].hits else None
        if start is None and excess > 0:
            continue
        end = at if start is None else settled + start
        trials, hits = (
            trials + sum(p.trials for p in points[settled:end]),
            hits + sum(p.hits for p in points[settled:end]),
        )
        if start is not None:
            rise, at = _follow(points, end, at, Rise(points[end].timestamp, 0, 0, 0, trials, hits), usual)
            yield rise
        settled, excess = at, 0


def _risen(usual: float, rule: Rule) -> float:
    return min(max(usual * rule.factor, usual + rule.gap * (1 - usual)), usual + 0.9 * (1 - usual))


def _start_of_rise(doubtful: list[Point], trials: int, hits: int, rule: Rule) -> int | None:
    """Returns the position in `doubtful` that best divides it, if the turns from there on are beyond doubt."""
    assumed = (40, 0.5) if rule.assumes_health and trials < 40 else (0, 0)
    all_trials = trials + assumed[0] + sum(point.trials for point in doubtful)
    all_hits = hits + assumed[1] + sum(point.hits for point in doubtful)
    best, found, late_trials, late_hits = rule.evidence, None, 0, 0
    for at in reversed(range(len(doubtful))):
        late_trials, late_hits = late_trials + doubtful[at].trials, late_hits + doubtful[at].hits
        early_trials, early_hits = all_trials - late_trials, all_hits - late_hits
        is_tried = doubtful[at].hits and (at == 0 or len(doubtful) - at <= _STARTS_TRIED)
        if not is_tried or late_hits < rule.least_hits or not early_trials:
            continue
        evidence = _fit(late_hits, late_trials) + _fit(early_hits, early_trials) - _fit(all_hits, all_trials)
        if evidence >= best and late_hits / late_trials >= _risen(early_hits / early_trials, rule):
            best, found = evidence, at
    return found


def _follow(points: list[Point], start: int, proven: int, rise: Rise, usual: float) -> tuple[Rise, int]:
    """Adds the points of the rise until the usual rate is back, and returns the position at which it ended."""
    counted, recovery, recovered = start, 0.0, 0
    for at in range(start, len(points)):
        if at >= proven:
            # After a total outage, a few good turns must not read as its end while most still fail.
            recovery += _favouring(points[at], usual, min(rise.rate, usual + 0.5 * (1 - usual)))
            recovered += points[at].trials
        if recovery >= _RECOVERY_EVIDENCE and recovered >= _LEAST_RECOVERED:
            rise.ended_at = points[counted].timestamp
            return rise, counted
        if recovery <= 0:
            for point in points[counted : at + 1]:
                rise.trials, rise.hits = rise.trials + point.trials, rise.hits + point.hits
                rise.seen_at = point.timestamp if point.hits else rise.seen_at
            counted, recovery, recovered = at + 1, 0, 0
    for point in points[counted:]:
        rise.trials, rise.hits = rise.trials + point.trials, rise.hits + point.hits
        rise.seen_at = point.timestamp if point.hits else rise.seen_at
    return rise, len(points)


def _favouring(point: Point, rate: float, other: float) -> float:
    """Returns how much better the one rate explains the point than the other, as a logarithm."""
    return point.hits * math.log(rate / other) + (point.trials - point.hits) * math.log((1 - rate) / (1 - other))


def _fit(hits: float, trials: float) -> float:
    return sum(count * math.log(count / trials) for count in (hits, trials - hits) if count > 0)
