"""Translates decoded records into spans of the one vocabulary."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace

from observatory_app.record.chat.fields import as_text
from observatory_app.record.otlp.attributes import pick
from observatory_app.record.otlp.contents import (
    RUNS,
    Content,
    call_from,
    exchange_from,
    reported_in,
    retriever_entry_from,
    tool_entry_from,
)
from observatory_app.record.otlp.conventions import READERS, claude_code, langfuse
from observatory_app.record.otlp.decoding import CLAUDE_CODE, Attributes, Record
from observatory_app.record.otlp.events import add_events, is_about_call
from observatory_app.record.otlp.labels import agent_of, deployment_of, labels_of, with_party
from observatory_app.record.otlp.settings import with_settings_beside
from observatory_app.record.otlp.spans import Reading, Span
from observatory_app.record.otlp.tiers import served_tier, with_asked_tier
from observatory_app.text.cutting import clip
from observatory_app.turns.chat import APPROVAL

_ERROR_CHARS = 2_000
# Frameworks raise these to wait for a person, and the last to hand over to another agent. None is a failure.
_PAUSE = re.compile(r"\b(GraphInterrupt|NodeInterrupt|ApprovalRequired|CallDeferred)\b")
_HANDOVER = re.compile(r"\bParentCommand\b")
_MODEL_ATTRIBUTE = re.compile(
    r"^(gen_ai|llm)\.|(input|output|prompt|completion)[._]?tokens|(^|\.)prompt$", re.IGNORECASE
)
_BESIDE = re.compile(r"(?<![a-z])(title|judge|guardrails?|moderation)(?![a-z])", re.IGNORECASE)


def translate(records: Iterable[Record]) -> Iterator[Span]:
    for span in _spans_in(records):
        runs = span.content.pop(RUNS, ())
        span.is_paused |= any(asked["name"] == APPROVAL for asked in span.content.get("toolCalls", ()))
        yield span
        yield from (_run_inside(span, number, entry) for number, entry in enumerate(runs))


def _run_inside(call: Span, number: int, entry: Content) -> Span:
    """Nothing says when in the call the vendor ran it, or for how long."""
    key = f"{call.ids[0]}-{number}"
    return Span("tool", call.trace_id, [key], call.start, call.start, call.ids[:1], is_untimed=True, content=entry)


def _spans_in(records: Iterable[Record]) -> Iterator[Span]:
    logs: dict[tuple[str, str], Record] = {}
    for record in records:
        if record.name.startswith(CLAUDE_CODE):
            yield from map(_from_span, claude_code.pieces_of(record))
        elif not record.is_log:
            yield _from_span(langfuse.with_plain_metadata(record))
        elif is_about_call(record.events[0]):
            of_span = logs.setdefault((record.trace_id, record.span_id), replace(record, events=[]))
            of_span.events += record.events
            of_span.start, of_span.end = min(of_span.start, record.start), max(of_span.end, record.end)
    for record in logs.values():
        span = Span("model", record.trace_id, [record.span_id], record.start, record.end, is_from_logs=True)
        add_events(span, record.events)
        if span.content:
            yield span


def seems_from_model(record: Record) -> bool:
    """Says whether a span that no convention reads looks like a model call all the same."""
    return any(map(_MODEL_ATTRIBUTE.search, record.attributes)) and not any(read(record) for read in READERS)


def _from_span(record: Record) -> Span:
    readings = [reading for read in READERS if (reading := read(record))]
    reading = _merged(readings)
    agent = agent_of(record) or as_text(reading.agent)
    thrown = _thrown(record, reading)
    # A tool's name says what it looks up, and a request's what the whole turn is for.
    is_named_for_job = reading.kind in ("model", "agent") or (reading.kind == "other" and not record.is_root)
    span = Span(
        reading.kind,
        record.trace_id,
        list(dict.fromkeys([record.span_id, *reading.other_ids])),
        record.start,
        record.end,
        parent_ids=[record.parent_id] if record.parent_id else [],
        scopes=[record.scope[-60:]] if reading.kind != "other" else [],
        is_root=record.is_root,
        is_from_logs=record.is_log,
        is_untimed=reading.is_untimed,
        is_only_request=reading.is_only_request,
        is_beside=reading.is_beside or bool(is_named_for_job and _BESIDE.search(f"{record.name} {agent}")),
        is_paused=reading.is_paused or bool(_PAUSE.search(thrown)),
        returns_results=reading.returns_results,
        is_from_ai=bool(readings),
        about=labels_of(record),
    )
    _fill(span, reading, record)
    if agent and (span.kind != "other" or span.tells_exchange):
        span.content["agent"] = agent
    # An application may well get over a failed query or request, so only the error of its outermost span counts.
    is_vital = reading.is_vital or reading.kind != "other" or record.is_root
    is_failure = is_vital and not (span.is_paused or _HANDOVER.search(thrown))
    if is_failure and (error := _error(record, reading)):
        span.content["error"] = error
    # LlamaIndex marks a step that only prepares a call as a model's span.
    if (
        span.kind == "model"
        and not span.content.keys() & {"messages", "response", "toolCalls", "usage", "error"}
        and "gen_ai.operation.name" not in record.attributes
        and not span.asks_for_tools
    ):
        span.kind, span.content = "other", {}
    if span.makes_turn:
        span.about["metadata"] = deployment_of(record) | span.about.get("metadata", {})
    return with_party(span)


def _fill(span: Span, reading: Reading, record: Record) -> None:
    if reading.kind == "model":
        _fill_call(span, reading, record)
    elif reading.kind in ("tool", "retriever"):
        span.content = (tool_entry_from if reading.kind == "tool" else retriever_entry_from)(reading, record.name)
        span.dropped = "truncated" if reading.is_truncated else ""
    elif span.is_from_ai:
        span.content = exchange_from(reading)
        span.reported = reported_in(call_from(Reading("model", reading.name, usage=reading.usage, cost=reading.cost)))


def _merged(readings: list[Reading]) -> Reading:
    """One convention is read. Another on the same span only fills in what that one left out."""
    chosen = next((each for each in readings if each.kind != "other"), readings[0] if readings else Reading("other"))
    for other in readings:
        if other.kind == chosen.kind and other is not chosen:
            has_input = bool(chosen.input)
            for name in (each.name for each in fields(Reading)):
                if not getattr(chosen, name) and not (has_input and name in ("system", "is_cut_off")):
                    setattr(chosen, name, getattr(other, name))
    return chosen


def _fill_call(span: Span, reading: Reading, record: Record) -> None:
    reading.tier = served_tier(record.attributes) or reading.tier
    reading.settings = with_asked_tier(with_settings_beside(reading.settings, record.attributes), record.attributes)
    span.content = call_from(reading)
    add_events(span, [event for event in record.events if is_about_call(event)])
    span.response_id = as_text(reading.id)[:100]
    span.asks_for_tools = "tool" in as_text(reading.finish_reason).lower()
    span.is_cut_off = reading.is_cut_off
    if reading.is_truncated:
        span.dropped = "truncated"
    elif record.has_dropped_attributes:
        span.dropped = "attributes" if reading.is_recovered else "messages"


def _thrown(record: Record, reading: Reading) -> str:
    """Returns the names of what the span raised. A sender may put a name only at the start of a message."""
    types = [pick(event.attributes, "exception.type") for event in record.events if event.name == "exception"]
    messages = (
        record.status_message,
        as_text(reading.error),
        pick(record.attributes, "langfuse.observation.status_message"),
    )
    names = [re.split("[:( ]", as_text(message), maxsplit=1)[0] for message in messages]
    return " ".join(map(as_text, [*types, pick(record.attributes, "error.type"), *names]))


def _error(record: Record, reading: Reading) -> str:
    kind = pick(record.attributes, "error.type")
    if not (record.has_failed or reading.error or kind):
        return ""
    thrown: Attributes = next((event.attributes for event in reversed(record.events) if event.name == "exception"), {})
    said = record.status_message.partition("Traceback (most recent call last)")[0].strip()
    cause = pick(thrown, "exception.message") or said or reading.error or kind or pick(thrown, "exception.type")
    return clip(as_text(cause), _ERROR_CHARS) or f"{record.name or 'The span'} failed."
