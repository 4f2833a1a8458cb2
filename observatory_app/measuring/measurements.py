"""Starting, cancelling and discarding a turn's measurement."""

from typing import Any
from uuid import UUID, uuid4

from observatory_app import times
from observatory_app.llm.config import ModelConfig, required_model
from observatory_app.llm.errors import ModelError
from observatory_app.measuring.estimates import estimate_for
from observatory_app.measuring.subject import subject_of
from observatory_app.models import Agent, Measurement, Turn
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.reads import read_prompts, with_prompts


def destination_of(config: ModelConfig) -> str:
    return f"{config.address} {config.model}"


def start_measurement(agent: Agent, turn: Turn, *, method: str, actor: str, queue: bool = True) -> Measurement:
    """Asking twice queues one job. Without `queue`, the caller takes the job over and must run it."""
    from observatory_app.measuring.tasks import measure_turn

    config = required_model()
    # Read again under the lock that erasure takes, so that the job is for the turn as it now is.
    with agent_transaction(agent.uuid):
        current = with_prompts(Turn.objects.filter(pk=turn.pk)).first()
        if current is None:
            raise ModelError("NOT_MEASURABLE", "This turn has just been pruned or erased.")
        subject = subject_of(read_prompts(current))
        job = Measurement.objects.select_for_update().filter(turn=turn).first() or Measurement(turn=turn)
        if job.is_active and queue:
            if method not in (Measurement.Method.AUTO, job.method):
                raise ModelError("ALREADY_MEASURING", "This turn is being measured. Wait for that, or cancel it.")
            return job
        if job.destination != destination_of(config):
            job.finished_calls, job.model = {}, config.model
        job.fingerprint, job.destination, job.requested_by = subject.fingerprint, destination_of(config), actor
        job.state, job.method, job.beat_at = Measurement.State.QUEUED, method, times.now()
        job.calls_done, job.calls_most = 0, estimate_for(subject, method).calls
        job.waiting = job.error_code = job.error = ""
        job.run_id = UUID(measure_turn.enqueue(turn.pk).id) if queue else uuid4()
        job.save()
    return job


def cancel_measurement(turn: Turn) -> None:
    """Its finished calls are kept for the next start."""
    Measurement.objects.filter(turn=turn, state__in=Measurement.ACTIVE).update(
        state=Measurement.State.CANCELLED, waiting=""
    )


def discard_outdated(sender: object, *, replaced: list[Turn], **_: Any) -> None:
    """Receives `turns_stored`. A job in flight then finds no row to write to, and stops."""
    if not replaced:
        return
    measured = Measurement.objects.filter(turn__in=[turn.pk for turn in replaced])
    fingerprints = dict(measured.values_list("turn", "fingerprint"))
    for turn in with_prompts(Turn.objects.filter(pk__in=fingerprints)):
        if turn.scrubbed or _fingerprint(turn) != fingerprints[turn.pk]:
            Measurement.objects.filter(turn=turn).delete()


def _fingerprint(turn: Turn) -> str | None:
    try:
        return subject_of(read_prompts(turn)).fingerprint
    except ModelError:
        return None
