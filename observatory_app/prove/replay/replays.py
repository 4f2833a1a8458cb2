"""Starts, cancels and resumes replays."""

from uuid import uuid4

from observatory_app.access.audit import Action, record_audit
from observatory_app.jobs.leases import Lease
from observatory_app.jobs.queue import enqueue
from observatory_app.models import Job, Replay, ReplayedTurn, Turn
from observatory_app.prove.llm.config import required_model
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.replay.plans import Plan
from observatory_app.prove.replay.tasks import run_replay
from observatory_app.storage.locks import agent_transaction
from observatory_app.text import times

KEPT_PER_AGENT = 50


def start_replay(plan: Plan, *, actor: str) -> Replay:
    replay = _new_replay(plan, actor)
    with agent_transaction(plan.agent.uuid):
        _store(replay, plan)
    return replay


def start_replay_here(plan: Plan, *, actor: str) -> tuple[Replay, Lease]:
    """Starts the replay for the caller to run, so that no server takes it up."""
    replay = _new_replay(plan, actor)
    with agent_transaction(plan.agent.uuid):
        return replay, Lease.take_over(_store(replay, plan))


def cancel_replay(replay: Replay) -> None:
    Replay.objects.filter(pk=replay.pk, state__in=Replay.ACTIVE).update(state=Replay.State.CANCELLED, waiting="")


def resume_replay(replay: Replay, *, actor: str) -> None:
    """Queues the turns that a failed or cancelled replay has left."""
    if replay.destination != required_model().destination:
        raise ModelError("MODEL_CHANGED", "Another model has been set up since. Start a new replay.")
    with agent_transaction(replay.agent.uuid):
        stopped, run_id = (Replay.State.FAILED, Replay.State.CANCELLED), uuid4()
        if Replay.objects.filter(pk=replay.pk, state__in=stopped).update(
            state=Replay.State.QUEUED, run_id=run_id, error_code="", error=""
        ):
            enqueue(run_replay, run_id, replay_id=str(replay.pk), run_id=str(run_id))
            _audit(replay, actor)


def _new_replay(plan: Plan, actor: str) -> Replay:
    config = required_model()
    if not plan.turns:
        which = "pinned turn" if plan.is_suite else "turn"
        raise ModelError("NO_TURNS", f"No {which} matches these filters, so there is nothing to replay.")
    return Replay(
        agent=plan.agent,
        state=Replay.State.QUEUED,
        requested_by=actor,
        destination=config.destination,
        run_id=uuid4(),
        created_at=times.now(),
        trial=plan.trial.model_dump(),
        chosen_by=plan.chosen_by,
        chosen=len(plan.turns),
        has_more=plan.has_more,
        is_suite=plan.is_suite,
        saving=plan.saving(),
    )


def _store(replay: Replay, plan: Plan) -> Job:
    older = Replay.objects.filter(agent=plan.agent).order_by("-created_at")[KEPT_PER_AGENT - 1 :]
    Replay.objects.filter(pk__in=list(older.values_list("pk", flat=True))).exclude(state__in=Replay.ACTIVE).delete()
    replay.save(force_insert=True)
    kept = set(Turn.objects.filter(pk__in=[each.turn_id for each in plan.turns]).values_list("pk", flat=True))
    for each in plan.turns:
        each.replay = replay
    ReplayedTurn.objects.bulk_create([each for each in plan.turns if each.turn_id in kept], batch_size=100)
    _audit(replay, replay.requested_by)
    return enqueue(run_replay, replay.run_id, replay_id=str(replay.pk), run_id=str(replay.run_id))


def _audit(replay: Replay, actor: str) -> None:
    details = {
        "replay": str(replay.pk),
        "sent to": replay.destination.strip(),
        "filters": replay.chosen_by or "none",
        "options": sorted(name for name, value in replay.trial.items() if value),
    }
    record_audit(
        actor, Action.REPLAY, agent=replay.agent, rows=replay.turns.filter(verdict="").count(), details=details
    )
