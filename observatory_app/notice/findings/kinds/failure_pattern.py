"""A tool, an error or another trait goes with a bad outcome, however long it has done so."""

import math
from collections.abc import Iterator, Sequence

from observatory_app.models import Finding
from observatory_app.notice.findings.history import History
from observatory_app.notice.findings.kind import (
    MOST_EVIDENCE,
    Bar,
    Candidate,
    Ending,
    Kind,
    Remedy,
    digest,
    line_mark,
    share,
)
from observatory_app.notice.findings.patterns.outcomes import Outcome
from observatory_app.notice.findings.patterns.ranking import Pattern, Ranking, Side, key_of, leading
from observatory_app.notice.findings.patterns.samples import Sample, Unit
from observatory_app.notice.findings.patterns.shapes import MOST_ALIKE, quoted, spoken
from observatory_app.notice.findings.patterns.traits import Lines, Trait, traits_in
from observatory_app.turns.records import TurnRecord

_LEAST_RECOVERED, _LEAST_WITHOUT = 20, 50
# It has gone once it is missing from units of which this many would have had it.
_MISSED = 15
# A trait of nearly all units explains none of them.
_NEARLY_ALL = 0.8


def find(history: History) -> Iterator[Candidate]:
    for outcome in history.outcomes:
        yield from _find(history, history.judged_sample(outcome))


def follow(history: History, finding: Finding) -> Candidate | Ending | None:
    sample, baseline = history.judged_sample(_outcome(finding)), finding.baseline
    pattern = _figures(sample, finding)
    last = max(finding.details["last"], pattern.holders[-1].turn.timestamp if pattern else 0)
    enough = max(_LEAST_WITHOUT, _MISSED / baseline["share"])
    could_show = (unit for unit in sample.units if unit.has_lines or finding.details["quotes"] != "line")
    if sum(unit.turn.timestamp > last for unit in could_show) >= enough:
        return Ending(last, "It no longer occurs.", history.end)
    later = _figures(sample.without(u for u in sample.units if u.turn.timestamp <= baseline["until"]), finding)
    if later and _has_recovered(later, baseline):
        return Ending(history.end, "It no longer goes with that outcome.")
    if not sample.bad and sample.total >= enough:
        return Ending(history.end, "That outcome no longer occurs.")
    return _described(history, sample, pattern) if pattern and pattern.held.rate > pattern.rest.rate else None


def _find(history: History, sample: Sample) -> Iterator[Candidate]:
    known = [each for each in history.known(KIND.name) if _outcome(each) == sample.outcome]
    standing, is_ratings = {each.details["trait"] for each in known if each.is_open}, sample.outcome.is_ratings

    def is_tried(trait: Trait) -> bool:
        # Operators are led to the flagged turns, so a flag would go with their ratings whatever it meant.
        return not (is_ratings and trait.kind == "flag") and not (standing and key_of(trait) in standing)

    uncovered = sample.without(unit for finding in known for unit in _covered(sample, finding))
    for pattern in leading(uncovered, lambda each: each.is_significant, is_tried):
        # A line in badly rated turns is a `suspect-line`.
        if not (is_ratings and pattern.trait.kind == "line"):
            candidate = _described(history, sample, Ranking(sample).counted(pattern.trait))
            candidate.since = pattern.shown_by[0].turn.timestamp
            lines = [each.name for each in (pattern.trait, *pattern.alike) if each.kind == "line"]
            candidate.details["marks"] = [f"trait {pattern.key}", *map(line_mark, lines[:MOST_ALIKE])]
            yield candidate


def _covered(sample: Sample, finding: Finding) -> list[Unit]:
    pattern, until = _figures(sample, finding), finding.covers_until or math.inf
    if not pattern or pattern.held.total > _NEARLY_ALL * (pattern.held.total + pattern.rest.total):
        return []
    return [unit for unit in pattern.holders if unit.traits[pattern.trait].turn.timestamp <= until]


def _share_of_all(sample: Sample, pattern: Pattern) -> float:
    """Bad units may be far commoner in the sample than they are."""
    return (pattern.share_of_bad * sample.bad + pattern.share_of_others * (sample.total - sample.bad)) / sample.total


def _has_recovered(later: Pattern, baseline: dict[str, float]) -> bool:
    held, halfway = later.held, (baseline["rate"] + baseline["rateWithout"]) / 2
    return held.total >= _LEAST_RECOVERED and held.high < halfway and held.rate <= later.rest.high


def _figures(sample: Sample, finding: Finding) -> Pattern | None:
    return Ranking(sample).find(finding.details["trait"])


def _outcome(finding: Finding) -> Outcome:
    return Outcome(finding.details["score"], finding.details["unit"])


def _described(history: History, sample: Sample, pattern: Pattern) -> Candidate:
    outcome, held, rest, shown = sample.outcome, pattern.held, pattern.rest, pattern.shown_by
    key, units = digest(*outcome, pattern.key), f"{outcome.unit}s"

    def bar(label: str, side: Side) -> Bar:
        counted = "from a sample" if held.total + rest.total < sample.total else f"{side.bad} of {side.total}"
        return Bar(label, side.rate, f"{share(side.rate, 1)}, {counted}")

    return Candidate(
        key,
        f"{spoken(pattern.trait)} goes with {sample.label}: {share(held.rate, 1)} of {units} with it, "
        f"against {share(rest.rate, 1)} of the rest.",
        since=shown[0].turn.timestamp,
        turns=[record.turn.pk for record in reversed(shown[-MOST_EVIDENCE:])],
        seen_at=history.judged_at(outcome, [unit for unit in pattern.holders if unit.is_bad]),
        provider_name=pattern.trait.provider_name,
        cause=key,
        baseline={
            "rate": held.rate,
            "rateWithout": rest.rate,
            "share": _share_of_all(sample, pattern),
            "until": history.end,
        },
        weight=held.rate - rest.rate,
        bars=[bar(f"Bad among {units} with it", held), bar(f"Bad among the other {units}", rest)],
        details={
            "score": outcome.score,
            "unit": outcome.unit,
            "trait": pattern.key,
            "quotes": pattern.trait.kind,
            "last": pattern.holders[-1].turn.timestamp,
        },
    )


def _quote(finding: Finding, records: Sequence[TurnRecord]) -> str | None:
    lines = Lines()
    is_line = finding.details["quotes"] == "line"
    traits = (line for record in records for line in lines.of(record)) if is_line else traits_in(records)
    return next((quoted(each) for each in traits if key_of(each) == finding.details["trait"]), None) or None


KIND = Kind(
    "failure-pattern",
    find,
    follow,
    "Read a few of the turns. It may only mark a hard task, so test a fix with a replay.",
    is_trouble=True,
    is_dated=False,
    quote=_quote,
    remedy=lambda finding, _, line: (
        Remedy("Replay with a fix", line) if line and finding.details["quotes"] == "line" else None
    ),
)
