"""Patterns as the API gives them, and as the pages and findings put them into words."""

from typing_extensions import TypedDict

from observatory_app.notice.findings.patterns.outcomes import Outcome, UnitName
from observatory_app.notice.findings.patterns.ranking import Pattern, Ranking, Side
from observatory_app.notice.findings.patterns.samples import Sample, Unit
from observatory_app.notice.findings.patterns.traits import Trait, TraitKind
from observatory_app.text.cutting import clip
from observatory_app.turns.chat import TOOL_PREFIX

MOST_EXAMPLES, MOST_ALIKE = 5, 10
_NAME_CHARS = 1_000


class TraitData(TypedDict):
    kind: TraitKind
    name: str
    providerName: str | None


class RateData(TypedDict):
    bad: int
    total: int
    rate: float
    interval: list[float]


class PatternData(TraitData, RateData):
    without: RateData
    significant: bool
    chance: float
    examples: list[str]
    alike: list[TraitData]


class DrawnFrom(TypedDict):
    bad: int
    total: int


class PatternList(TypedDict):
    unit: UnitName
    bad: int
    total: int
    withLines: int
    drawnFrom: DrawnFrom
    patterns: list[PatternData]
    # These are the names that `score` could take, the last given first.
    scores: list[str]


def present_patterns(sample: Sample, scored: list[Outcome]) -> PatternList:
    """If all are bad or none is, nothing was read, and the counts are those of all."""
    return {
        "unit": sample.outcome.unit,
        "bad": sample.sampled_bad if sample.units else sample.bad,
        "total": len(sample.units) or sample.total,
        "withLines": sample.with_lines,
        "drawnFrom": {"bad": sample.bad, "total": sample.total},
        "patterns": [_pattern(each, sample.outcome.unit) for each in Ranking(sample).patterns()],
        "scores": list(dict.fromkeys(each.score for each in scored)),
    }


def examples_of(pattern: Pattern) -> list[Unit]:
    return [unit for unit in reversed(pattern.holders) if unit.is_bad][:MOST_EXAMPLES]


def spoken(trait: Trait) -> str:
    """Names it without any recorded text, so that it can go out in an alert."""
    of = trait.provider_name.removeprefix(TOOL_PREFIX)
    return {
        "tool": f"The tool {trait.name}",
        "error": f"An error of {of}" if of else "An error",
        "repeat": f"A repeated call of {trait.name}",
        "agent": f"The agent {trait.name}",
        "model": f"The model {trait.name}",
        "flag": f"The flag {trait.name}",
        "metadata": f"A value of metadata.{trait.metadata_key}",
        "line": f"A line of {of or 'the template'}",
    }[trait.kind]


def quoted(trait: Trait) -> str:
    """Returns the recorded text that `spoken` leaves out."""
    return trait.name if trait.kind in ("error", "metadata", "line") else ""


def _pattern(pattern: Pattern, unit: UnitName) -> PatternData:
    turns = [each.turn for each in examples_of(pattern)]
    return {
        **_trait(pattern.trait),
        **_side(pattern.held),
        "without": _side(pattern.rest),
        "significant": pattern.is_significant,
        "chance": float(f"{pattern.chance:.2g}"),
        "examples": [str(turn.room_id if unit == "room" else turn.interaction_id) for turn in turns],
        "alike": [_trait(each) for each in pattern.alike[:MOST_ALIKE]],
    }


def _trait(trait: Trait) -> TraitData:
    return {"kind": trait.kind, "name": clip(trait.name, _NAME_CHARS), "providerName": trait.provider_name or None}


def _side(side: Side) -> RateData:
    rate, low, high = (round(share, 4) for share in (side.rate, side.low, side.high))
    return {"bad": side.bad, "total": side.total, "rate": rate, "interval": [low, high]}
