"""A replay as the API and the command return it."""

from typing import Literal, cast
from uuid import UUID

from django.db.models import Case, F, QuerySet, When
from typing_extensions import TypedDict

from observatory_app.models import Replay, ReplayedTurn
from observatory_app.prove.measuring.judging.judge import Way
from observatory_app.prove.measuring.shapes import MeasurementError
from observatory_app.prove.replay.savings import Saving
from observatory_app.prove.replay.summaries import Summary
from observatory_app.prove.replay.verdicts import ReplayedCall


class ReplayedTurnData(TypedDict):
    interactionId: str
    verdict: Literal["same", "changed", "inconclusive", "skipped"]
    passed: bool | None
    proof: Literal["fixed", "unsure", "not-reproduced"] | None
    # These two are those of the call that leads.
    replies: list[str]
    reruns: list[str]
    reasons: list[str]
    calls: list[ReplayedCall]


class ReplayCounts(TypedDict):
    changed: int
    same: int
    inconclusive: int
    skipped: int
    waiting: int
    byChance: int
    failed: int
    fixed: int
    notReproduced: int


class ReplayData(TypedDict):
    id: str
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    error: MeasurementError | None
    model: str
    proxy: bool
    comparedBy: Way | None
    summary: str
    passed: bool | None
    counts: ReplayCounts
    changedShare: tuple[float, float] | None
    savedTokenShare: float
    savedUsdPerMonth: float | None
    hasMore: bool
    notes: list[str]
    turns: list[ReplayedTurnData]


def finished_turns(replay: Replay) -> QuerySet[ReplayedTurn]:
    """Those that failed a check come first, and then the changed ones."""
    ranks = [When(verdict=verdict, then=rank) for rank, verdict in enumerate(ReplayedTurn.Verdict.values)]
    return replay.turns.exclude(verdict="").order_by(Case(When(passed=False, then=0), default=1), Case(*ranks), "pk")


def present_replay(replay: Replay) -> ReplayData:
    summary, saving = Summary.of(replay), Saving(*replay.saving)
    rows = finished_turns(replay).annotate(interaction_id=F("turn__interaction_id"))
    data = {
        "id": str(replay.pk),
        "state": replay.current_state,
        "error": {"code": replay.error_code, "message": replay.error} if replay.error_code else None,
        "model": replay.model,
        "proxy": replay.is_proxy,
        "comparedBy": replay.compared_by or None,
        "summary": " ".join(filter(None, [summary.sentence, summary.uncertainty, summary.checks_sentence])),
        "passed": summary.passed,
        "counts": {name: getattr(summary, name) for name in (*ReplayedTurn.Verdict.values, "waiting")}
        | {
            "byChance": summary.by_chance,
            "failed": summary.failures,
            "fixed": summary.fixed,
            "notReproduced": summary.not_reproduced,
        },
        "changedShare": summary.interval,
        "savedTokenShare": round(saving.share, 4),
        "savedUsdPerMonth": saving.dollars_a_month and round(saving.dollars_a_month, 6),
        "hasMore": replay.has_more,
        "notes": replay.notes,
        "turns": [_present_turn(row, row.interaction_id) for row in rows],
    }
    return cast(ReplayData, data)


def _present_turn(row: ReplayedTurn, interaction_id: UUID) -> dict[str, object]:
    leading: dict[str, object] = next((each for each in row.calls if each["leads"]), {"replies": [], "reruns": []})
    return {
        "interactionId": str(interaction_id),
        "verdict": row.verdict,
        "passed": row.passed,
        "proof": row.proof or None,
        "replies": leading["replies"],
        "reruns": leading["reruns"],
        "reasons": row.reasons,
        "calls": row.calls,
    }
