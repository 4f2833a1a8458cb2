"""A busy agent has stopped sending. Its silence is set against the same hours of earlier days."""

import itertools
from bisect import bisect_left
from collections.abc import Iterator
from statistics import fmean, pvariance

from observatory_app.models import Finding, Tally
from observatory_app.notice.findings.history import History
from observatory_app.notice.findings.kind import Bar, Candidate, Ending, Kind
from observatory_app.text import times

SHORTEST_SILENCE = 30 * times.MINUTE
# An agent that was already silent for longer when it was first examined has been retired, or was imported.
LONGEST_SILENCE = 7 * times.DAY
_LONGEST_COMPARED = 4 * times.DAY
_LEAST_DAYS, _LEAST_EXPECTED = 3, 20
# Turns come in conversations, so the expected number must also be this many standard deviations above none.
_DEVIATIONS = 3.5


def find(history: History) -> Iterator[Candidate]:
    silence = history.now - history.end
    if history.is_filling or not SHORTEST_SILENCE <= silence <= LONGEST_SILENCE:
        return
    if not any(each.is_open for each in history.known(KIND.name)):
        usual = _usual(history, history.end, silence)
        if _is_unheard_of(usual) and not history.is_renamed:
            candidate = _described(history.end, silence, fmean(usual), min(silence, _LONGEST_COMPARED))
            candidate.turns, candidate.baseline = [history.places[-1].pk], {"noticed": history.now}
            yield candidate


def follow(history: History, finding: Finding) -> Candidate | Ending:
    back_at = history.first_after(finding.since)
    silence = (back_at or history.now) - finding.since
    usual = _usual(history, finding.since, silence)
    was_trouble = silence >= SHORTEST_SILENCE and _is_unheard_of(usual)
    if back_at and back_at < finding.baseline["noticed"] and not was_trouble:
        return Ending(back_at, "The turns had been held up, and have arrived.", finding.since, is_mistaken=True)
    # The earlier days may have left the fortnight by now.
    expected = (fmean(usual), min(silence, _LONGEST_COMPARED)) if usual else finding.details["expected"]
    ending = Ending(back_at, "Turns are coming again.", finding.since) if back_at else None
    return _described(finding.since, silence, expected[0], expected[1], ending)


def _usual(history: History, since: int, silence: int) -> list[int]:
    """Counts the turns in the same hours of each earlier day."""
    turns = sorted((at, c.turns) for series in history.points(Tally.Kind.STATUS).values() for at, c in series)
    moments, sums = [at for at, _ in turns], [0, *itertools.accumulate(count for _, count in turns)]
    # A quarter's turns are dated at its start, so a quarter that reaches past the stretch is left out.
    length = min(silence, _LONGEST_COMPARED) - times.QUARTER_HOUR
    return [
        sums[bisect_left(moments, start + length)] - sums[bisect_left(moments, start + 1)]
        for start in range(since - times.DAY, moments[0] if moments else since, -times.DAY)
        if start + length <= since
    ]


def _described(since: int, silence: int, expected: float, compared: float, ending: Ending | None = None) -> Candidate:
    verb, bound = "came" if ending else "has come", "about" if silence <= compared else "over"
    return Candidate(
        "quiet",
        f"No turn {verb} for {_spoken(silence)}, where earlier days had {bound} {expected:,.0f}.",
        since=since,
        turns=(),
        seen_at=since,
        ending=ending,
        bars=[Bar("The same hours of earlier days", expected, f"{expected:,.0f} turns"), Bar("This time", 0, "none")],
        details={"chart": "statuses", "expected": [expected, compared]},
    )


def _is_unheard_of(usual: list[int]) -> bool:
    if len(usual) < _LEAST_DAYS or min(usual) < _LEAST_EXPECTED / 4 or fmean(usual) < _LEAST_EXPECTED:
        return False
    return min(usual) >= _LEAST_EXPECTED or fmean(usual) ** 2 >= _DEVIATIONS**2 * pvariance(usual)


def _spoken(milliseconds: int) -> str:
    units = ((times.DAY, "days"), (times.HOUR, "hours"), (times.MINUTE, "minutes"))
    return next(f"{milliseconds // size} {name}" for size, name in units if milliseconds >= 2 * size)


KIND = Kind(
    "quiet",
    find,
    follow,
    "Check that the agent is running, and that its key and this server's address still work.",
    is_trouble=True,
    is_absence=True,
)
