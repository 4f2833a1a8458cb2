"""What a replay would send, where to and at what cost, as the API gives it. It holds no recorded text."""

from typing_extensions import TypedDict

from observatory_app.models import Replay
from observatory_app.prove.llm.config import required_model
from observatory_app.prove.replay.plans import Plan


class ReplayEstimate(TypedDict):
    turns: int
    toRun: int
    hasMore: bool
    reasonsToSkip: list[str]
    calls: int
    judgingCalls: int
    inputTokens: int
    outputTokens: int
    costUsd: float | None
    address: str
    isLocal: bool
    model: str | None
    # With this as its filter `until`, a replay leaves out the turns that come after the estimate.
    until: int | None
    lastReplayId: str | None


def present_estimate(plan: Plan) -> ReplayEstimate:
    """The endpoint is not asked, so a model that the settings do not name has no price."""
    config, whole = required_model(), plan.writing.plus(plan.judging)
    replays = Replay.objects.filter(agent=plan.agent.pk).order_by("-created_at")
    last = replays.values_list("pk", flat=True).first()
    return {
        "turns": len(plan.turns),
        "toRun": plan.to_run,
        "hasMore": plan.has_more,
        "reasonsToSkip": plan.reasons_to_skip,
        "calls": plan.writing.calls,
        "judgingCalls": plan.judging.calls,
        "inputTokens": whole.input_tokens,
        "outputTokens": whole.output_tokens,
        "costUsd": plan.cost(config.model),
        "address": config.address,
        "isLocal": config.is_local,
        "model": config.model or None,
        "until": plan.newest + 1 if plan.turns else None,
        "lastReplayId": str(last) if last else None,
    }
