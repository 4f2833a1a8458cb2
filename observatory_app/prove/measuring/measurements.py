"""Starts, cancels and discards a turn's measurement."""

from typing import NamedTuple
from uuid import uuid4

from observatory_app.jobs.leases import Lease
from observatory_app.jobs.queue import enqueue
from observatory_app.models import Agent, Job, Measurement, Turn
from observatory_app.prove.llm.config import required_model
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.measuring.estimates import estimate_for
from observatory_app.prove.measuring.subject import Subject, fingerprint_of_calls, subject_of
from observatory_app.prove.measuring.tasks import measure_turn
from observatory_app.prove.measuring.tool_calls import ToolCallName
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.reads import read_prompts, with_prompts
from observatory_app.storage.words import WordTable
from observatory_app.text.patterns import Span
from observatory_app.turns.records import TurnRecord


class _Asked(NamedTuple):
    record: TurnRecord
    subject: Subject
    method: str
    # These two are as a measurement stores them.
    sentence: list[int] | None
    tool_call: list[object] | None

    def is_under_way_in(self, measurement: Measurement) -> bool:
        is_same_subject = (self.sentence, self.tool_call) == (measurement.sentence, measurement.tool_call)
        return is_same_subject and self.method in (Measurement.Method.AUTO, measurement.method)


def start_measurement(
    agent: Agent,
    turn: Turn,
    *,
    method: str,
    actor: str,
    sentence: Span | None = None,
    tool_call: ToolCallName | None = None,
) -> Measurement:
    """Queues the measurement. Asking again while it is queued or running changes nothing."""
    with agent_transaction(agent.uuid):
        measurement, asked = _locked_measurement(turn), _asked(turn, method, sentence, tool_call)
        if not measurement.is_active:
            _queue(measurement, asked, actor)
        elif not asked.is_under_way_in(measurement):
            raise ModelError("ALREADY_MEASURING", "This turn is being measured. Wait for that, or cancel it.")
    return measurement


def start_measurement_here(
    agent: Agent,
    turn: Turn,
    *,
    method: str,
    actor: str,
    sentence: Span | None = None,
    tool_call: ToolCallName | None = None,
) -> Lease:
    """Starts the measurement afresh for the caller to run. A server that was working on it stops."""
    with agent_transaction(agent.uuid):
        return Lease.take_over(_queue(_locked_measurement(turn), _asked(turn, method, sentence, tool_call), actor))


def cancel_measurement(turn: Turn) -> None:
    """Cancels the turn's measurement, and keeps its finished calls for the next start."""
    Measurement.objects.filter(turn=turn, state__in=Measurement.ACTIVE).update(
        state=Measurement.State.CANCELLED, waiting=""
    )


def _discard_outdated(turn_ids: list[int]) -> None:
    """Deletes the measurements of turns that were scrubbed or have changed.

    A run in progress then finds no row to write to, and stops.
    """
    fingerprints = dict(Measurement.objects.filter(turn__in=turn_ids).values_list("turn", "fingerprint"))
    for turn in with_prompts(Turn.objects.filter(pk__in=fingerprints)):
        record, stored = read_prompts(turn), fingerprints[turn.pk]
        if turn.scrubbed or (stored != _main_fingerprint(record) and stored != fingerprint_of_calls(record)):
            Measurement.objects.filter(turn=turn).delete()


def _main_fingerprint(record: TurnRecord) -> str | None:
    try:
        return subject_of(record).fingerprint
    except ModelError:
        return None


def _locked_measurement(turn: Turn) -> Measurement:
    required_model()
    return Measurement.objects.select_for_update().filter(turn=turn).first() or Measurement(turn=turn)


def _asked(turn: Turn, method: str, sentence: Span | None, tool_call: ToolCallName | None) -> _Asked:
    # The turn is read again under the lock that erasure takes, so that the job is for the turn as it now is.
    current = with_prompts(Turn.objects.filter(pk=turn.pk)).first()
    if current is None:
        raise ModelError("NOT_MEASURABLE", "This turn has just been pruned or erased.")
    record = read_prompts(current)
    subject = subject_of(record, sentence, tool_call)
    if not subject.tool_call:
        return _Asked(record, subject, method, list(sentence) if sentence else None, None)
    if method == Measurement.Method.SCORE:
        # Each chat template spells a tool call in its own way, so there is no recorded text to score.
        raise ModelError("CANNOT_SCORE", "A tool call cannot be scored. Measure it by what-if.")
    return _Asked(record, subject, Measurement.Method.WHATIF, None, list(subject.tool_call.name))


def _queue(measurement: Measurement, asked: _Asked, actor: str) -> Job:
    config, subject, method = required_model(), asked.subject, asked.method
    if measurement.destination != config.destination:
        measurement.finished_calls, measurement.model = {}, config.model
    # Results and finished calls outlast their attempt, so a row that was once about a tool call goes on watching it.
    is_only_main = not subject.tool_call and measurement.fingerprint in ("", subject.fingerprint)
    measurement.fingerprint = subject.fingerprint if is_only_main else fingerprint_of_calls(asked.record)
    measurement.destination = config.destination
    measurement.state, measurement.method, measurement.requested_by = Measurement.State.QUEUED, method, actor
    measurement.calls_done, measurement.calls_most = 0, estimate_for(subject, method).calls
    measurement.waiting = measurement.error_code = measurement.error = ""
    measurement.run_id, measurement.sentence, measurement.tool_call = uuid4(), asked.sentence, asked.tool_call
    measurement.save()
    return enqueue(measure_turn, measurement.run_id, turn_id=measurement.pk, run_id=str(measurement.run_id))


MEASUREMENTS = WordTable([Measurement], turns_changed=_discard_outdated)
