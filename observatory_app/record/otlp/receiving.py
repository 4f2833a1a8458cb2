"""Takes in one request's spans. When it returns they are on disk, in their turns or waiting for them."""

import itertools
from collections import Counter, defaultdict
from functools import partial
from typing import NamedTuple
from uuid import UUID

from django.db.models import Max

from observatory_app.jobs.leases import Lease
from observatory_app.jobs.queue import enqueue
from observatory_app.jobs.tasks import task
from observatory_app.models import Agent, Turn, WaitingSpans
from observatory_app.record.erasures import remember_erased
from observatory_app.record.otlp.assembling import Assembled, assemble, store_assembled
from observatory_app.record.otlp.decoding import Decoded, Record
from observatory_app.record.otlp.evaluations import evaluations_in, save_evaluations
from observatory_app.record.otlp.labels import service_of
from observatory_app.record.otlp.notices import note_refusal, note_unread
from observatory_app.record.otlp.outlines import Outlines
from observatory_app.record.otlp.spans import Span, with_shared_messages
from observatory_app.record.otlp.translating import seems_from_model, translate
from observatory_app.record.otlp.waiting import context_rows, waiting_counts, waiting_row
from observatory_app.record.recording import announce
from observatory_app.storage.locks import planned_transaction
from observatory_app.storage.words import WordTable
from observatory_app.text import limits, times
from observatory_app.text.cutting import cut
from observatory_app.text.ids import parse_sender_id
from observatory_app.text.masking import mask_text
from observatory_app.turns.records import TurnRecord

# A turn is written again at once when it has grown by a quarter, which keeps the cost of a long trace linear.
_GROWTH = 4
QUIET_MS = 1_500
_TICK_MS = 500
PATIENCE_FOR_AI = times.HOUR


class _Plan(NamedTuple):
    assembled: Assembled | None
    # These are each trace's spans that will wait, with the key of their turn if they have one.
    postponed: list[tuple[list[Span], int | None]]


def receive(decoded: Decoded, key_agent: UUID | None) -> list[TurnRecord]:
    stored: list[TurnRecord] = []
    by_agent: dict[UUID, list[Record]] = defaultdict(list)
    for record in decoded.records:
        by_agent[key_agent or parse_sender_id(service_of(record))].append(record)
    for agent_id, records in by_agent.items():
        traces = _traces_of(records)
        # A service with nothing of AI in it may share the key, and is no agent.
        is_ai = any(span.is_from_ai or span.makes_turn or span.about for spans in traces.values() for span in spans)
        if (
            is_ai
            or any(map(seems_from_model, records))
            or (traces and (key_agent or Agent.objects.filter(uuid=agent_id).exists()))
        ):
            stored += _receive_for(agent_id, records, traces, decoded.rejected)
    for agent_id, records in by_agent.items():
        evaluations = evaluations_in(records)
        owners = {} if key_agent else _owners(agent_id, {each.trace_id for each in evaluations})
        for owner in {owners.get(each.trace_id, agent_id) for each in evaluations}:
            save_evaluations(owner, [each for each in evaluations if owners.get(each.trace_id, agent_id) == owner])
    return stored


def _owners(service: UUID, trace_ids: set[str]) -> dict[str, UUID]:
    """Returns the agent of each trace that the service has no turn of, since an evaluator may be a service itself."""
    own = Agent.objects.filter(uuid=service).first() if trace_ids else None
    foreign = trace_ids - Outlines(own).latest_turns(trace_ids).keys() if own else trace_ids
    agents = Agent.objects.exclude(uuid=service) if foreign else ()
    return {trace_id: agent.uuid for agent in agents for trace_id in Outlines(agent).latest_turns(foreign)}


def _receive_for(
    agent_id: UUID, records: list[Record], traces: dict[str, list[Span]], rejected: Counter[str]
) -> list[TurnRecord]:
    # Assembling changes the spans, so a second plan needs them afresh.
    unused = itertools.chain([traces], map(_traces_of, itertools.repeat(records)))
    with planned_transaction(agent_id, lambda agent: _plan(agent, next(unused)), create=True) as (agent, plan):
        agent.name = agent.name or cut(mask_text(service_of(records[0])), limits.NAME_CHARS)
        if rejected:
            note_refusal(agent, f"A span or log record {next(iter(rejected))}, and was left out.")
        stored = _store(agent, plan)
        _note_spans_without_turn(agent, records, traces)
    announce(agent, stored)
    return stored


def _note_spans_without_turn(agent: Agent, records: list[Record], traces: dict[str, list[Span]]) -> None:
    """Health checks make no turn either. They are worth a notice only until the agent's first turn."""
    idle = {trace_id for trace_id, spans in traces.items() if not any(span.makes_turn for span in spans)}
    without_turn = [record for record in records if record.trace_id in idle and not record.is_log]
    unread = list(filter(seems_from_model, without_turn))
    with_turn = Outlines(agent).latest_turns({record.trace_id for record in unread})
    if unread := [record for record in unread if record.trace_id not in with_turn]:
        note_unread(agent, unread)
    elif without_turn and not Turn.objects.filter(agent=agent).exists():
        note_unread(agent, without_turn, is_certain=False)


def _traces_of(records: list[Record]) -> dict[str, list[Span]]:
    traces: dict[str, list[Span]] = defaultdict(list)
    for span in with_shared_messages(translate(records)):
        traces[span.trace_id].append(span)
    return traces


def _plan(agent: Agent, traces: dict[str, list[Span]]) -> _Plan:
    turns = Outlines(agent).latest_turns(traces)
    waiting = waiting_counts(agent, traces)
    due, postponed = {}, []
    for trace_id, spans in traces.items():
        turn_id, assembled = turns.get(trace_id, (None, 0))
        has_ended = any(span.is_root and not span.is_step for span in spans)
        can_wait = not has_ended and _GROWTH * (len(spans) + waiting.get(trace_id, 0)) < assembled
        if can_wait or not (turn_id or any(span.makes_turn for span in spans)):
            postponed.append((spans, turn_id))
        else:
            due[trace_id] = spans
    return _Plan(assemble(agent, due, due.keys() & waiting.keys()) if due else None, postponed)


def _store(agent: Agent, plan: _Plan) -> list[TurnRecord]:
    rows = []
    for spans, turn_id in plan.postponed:
        rows += [waiting_row(agent, spans, turn_id)] if turn_id else context_rows(agent, spans)
    WaitingSpans.objects.bulk_create(rows, batch_size=100)
    for has_turn in {row.turn_id is not None for row in rows}:
        tick, wait = (_TICK_MS, QUIET_MS) if has_turn else (PATIENCE_FOR_AI, PATIENCE_FOR_AI)
        due_at = (times.now() // tick + 1) * tick + wait
        enqueue(finish_traces, f"{agent.pk} at {due_at}", due_at=due_at, agent_id=str(agent.uuid))
    return store_assembled(agent, plan.assembled, may_wait=True) if plan.assembled else []


@task("traces")
def finish_traces(_: Lease, agent_id: str) -> None:
    """Writes the turns whose traces have gone quiet, and gives up on the traces in which no AI has appeared."""
    if Agent.objects.filter(uuid=agent_id).exists():
        plan = partial(_assemble_waiting, quiet_since=times.now() - QUIET_MS)
        with planned_transaction(UUID(agent_id), plan) as (agent, assembled):
            WaitingSpans.objects.filter(agent=agent, turn=None, received_at__lte=times.now() - PATIENCE_FOR_AI).delete()
            stored = store_assembled(agent, assembled) if assembled else []
        announce(agent, stored)


def _clear_for_erasure(agent: Agent, entity_id: UUID) -> None:
    """It puts what is waiting into turns, where the erasure will find it."""
    own = WaitingSpans.objects.filter(agent=agent, turn=None, entity_id=entity_id)
    remember_erased(agent, own.values_list("trace_id", flat=True))
    own.delete()
    if assembled := _assemble_waiting(agent, quiet_since=times.now()):
        store_assembled(agent, assembled)


def _assemble_waiting(agent: Agent, *, quiet_since: int) -> Assembled | None:
    latest = (
        WaitingSpans.objects.filter(agent=agent, turn__isnull=False)
        .values_list("trace_id")
        .annotate(at=Max("received_at"))
    )
    quiet = [key.hex for key, _ in latest.filter(at__lte=quiet_since)]
    return assemble(agent, {}, quiet) if quiet else None


# Spans wait for an hour at the most, and `finish_traces` sees to that.
WAITING_SPANS = WordTable([WaitingSpans], forget_user=_clear_for_erasure)
