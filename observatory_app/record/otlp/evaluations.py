"""Reads the GenAI convention's evaluation events as scores of the turns whose spans they are about."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple
from uuid import UUID, uuid5

from observatory_app.models import Agent, Score, Turn
from observatory_app.record.chat.fields import as_text
from observatory_app.record.erasures import erased_among
from observatory_app.record.otlp.decoding import Event, Record
from observatory_app.record.otlp.notices import note_refusal
from observatory_app.record.otlp.outlines import Outlines
from observatory_app.record.scores import give_waiting, save_score
from observatory_app.storage.locks import agent_transaction
from observatory_app.turns.wire import Refusal

_EVENT = "gen_ai.evaluation.result"
_LABELS = {
    **dict.fromkeys(("pass", "passed", "true", "correct", "relevant"), True),
    **dict.fromkeys(("fail", "failed", "false", "incorrect", "not_relevant", "irrelevant"), False),
}
# "False" may be good news, as for toxicity.
_BAD_LABELS = {label for label, value in _LABELS.items() if not value} - {"false"}
_HALF = 16


class Evaluation(NamedTuple):
    trace_id: str
    span_id: str
    event: Event


def evaluations_in(records: Sequence[Record]) -> list[Evaluation]:
    return [
        Evaluation(record.trace_id, record.span_id, event)
        for record in records
        for event in record.events
        if event.name == _EVENT
    ]


def save_evaluations(agent_id: UUID, evaluations: Sequence[Evaluation]) -> None:
    """Each score first waits under its trace and span, since logs and spans travel apart."""
    traces = {each.trace_id for each in evaluations}
    erased, causes = erased_among(agent_id, map(UUID, traces)), []
    for trace_id, span_id, event in evaluations:
        try:
            if UUID(trace_id) not in erased:
                save_score(agent_id, _waiting_id(trace_id, span_id), _score(event))
        except Refusal as refusal:
            causes.append(str(refusal))
    with agent_transaction(agent_id, create=True) as agent:
        place_evaluations(agent, traces)
        if causes:
            note_refusal(agent, f"An evaluation was left out. {causes[0]}.")


def place_evaluations(agent: Agent, trace_ids: Collection[str]) -> None:
    """Gives these traces' waiting scores to their turns. The caller holds the agent's lock."""
    for trace_id in trace_ids if agent.has_waiting_scores else ():
        ends = [_waiting_id(trace_id, digit * _HALF) for digit in "0f"]
        waiting = Score.objects.filter(agent=agent, interaction_id__range=ends, turn=None)
        if keys := set(waiting.values_list("interaction_id", flat=True)):
            for key, turn in _turns_meant(agent, trace_id, keys):
                give_waiting(key, turn)


def _waiting_id(trace_id: str, span_id: str) -> UUID:
    """The ids of one trace lie side by side. Its half is hashed, since some senders pad trace ids with zeros."""
    return UUID(uuid5(UUID(trace_id), _EVENT).hex[:_HALF] + span_id)


def _turns_meant(agent: Agent, trace_id: str, keys: Collection[UUID]) -> Iterator[tuple[UUID, Turn]]:
    """An evaluator's own span is not kept, so that counts for a trace's turn only if the trace ended with just one."""
    assemblies = Outlines(agent).of_trace(trace_id)
    for key in keys:
        span_id = key.hex[_HALF:]
        holders = [each for each in assemblies if any(span_id in (*s.ids, *s.parent_ids) for s in each.spans)]
        if not holders and len(assemblies) == 1 and assemblies[0].has_ended:
            holders = assemblies
        if holders and (turn := holders[-1].turn):
            yield key, turn


def _score(event: Event) -> dict[str, Any]:
    name, value, label, explanation = (
        event.attributes.get(f"gen_ai.evaluation.{field}")
        for field in ("name", "score.value", "score.label", "explanation")
    )
    word = as_text(label).strip().lower()
    if value is None and word not in _LABELS:
        raise Refusal("gen_ai.evaluation.score.value", "is missing, and no label says pass or fail")
    return {
        "name": name,
        "value": _LABELS[word] if value is None else value,
        "bad": True if word in _BAD_LABELS else None,
        "comment": ": ".join(filter(None, map(as_text, (label, explanation)))),
        "timestamp": event.nanoseconds // 10**6 or None,
    }
