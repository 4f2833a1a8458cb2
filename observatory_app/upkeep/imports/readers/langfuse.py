"""Langfuse's traces, observations and scores. They are made into the spans that its SDKs would have sent."""

import re
from contextlib import suppress
from typing import Any

from pydantic.alias_generators import to_camel

from observatory_app.record.chat.fields import as_list, as_text, first
from observatory_app.record.otlp.attributes import as_dict
from observatory_app.record.otlp.decoding import Record
from observatory_app.text.ids import parse_interaction_id, parse_sender_id
from observatory_app.text.json_text import BadJson, parse_json
from observatory_app.text.times import parse_event_time
from observatory_app.upkeep.imports.files import Item
from observatory_app.upkeep.imports.intake import Intake
from observatory_app.upkeep.imports.pile import Pile
from observatory_app.upkeep.imports.readers.base import Reader

Row = dict[str, Any]

# Langfuse keeps these parts of an OpenTelemetry span among the metadata.
_OF_SPAN = ("attributes", "resourceAttributes", "scope")
_WITHOUT_OFFSET = re.compile(r"[\d-]{10}[ T][\d:.]+")


class Langfuse(Reader):
    expects = "a Langfuse export (trace, traceId)"

    def __init__(self, intake: Intake) -> None:
        super().__init__(intake)
        self._traces = Pile[tuple[str, Row]]()

    def knows(self, value: dict[str, Any]) -> bool:
        inner = [value.get("trace"), *as_list(value.get("traces"))[:1], *as_list(value.get("observations"))[:1]]
        return "messages" not in value and any(_kind(each) for each in (value, *inner))

    def read(self, item: Item, place: str) -> None:
        if not self.intake.default_agent:
            raise ValueError("a Langfuse export names no agent; pass --agent")
        self._gather(item.value, place)

    def finish(self) -> None:
        scored = []
        for trace_id, found in self._traces.take():
            place, rows = found[0][0], {(_kind(row), as_text(row.get("id"))): row for _, row in found}
            traces, observations, scores = (
                [row for (kind, _), row in rows.items() if kind == wanted]
                for wanted in ("trace", "observation", "score")
            )
            trace = traces[0] if traces else {}
            if trace and not observations:
                self.intake.warn_once(place, "a trace", "has no observations in the files, and so no steps and no cost")
            spans = [_span(trace_id, row, trace) for row in observations]
            self.intake.add_trace(spans + [_root(trace_id, each, spans) for each in traces])
            scored += [(place, trace_id, list(map(_score, scores)))] if scores else []
        self.intake.flush()
        for place, trace_id, scores in scored:
            self.intake.add_turn({"interactionId": trace_id, "scores": scores}, place)

    def _gather(self, value: Any, place: str, session_id: Any = None) -> None:
        row, kind = _in_camel_case(value), _kind(value)
        if kind == "score" and row.get("dataType") not in ("NUMERIC", "BOOLEAN"):
            self.intake.warn_once(place, "scores", "that are neither numbers nor booleans were left out")
        elif kind == "score" and not row.get("traceId"):
            self.intake.add_turn({"roomId": row["sessionId"], "scores": [_score(row | _times(row))]}, place)
        elif kind:
            own = {name: each for name, each in row.items() if name not in ("observations", "scores")} | _times(row)
            trace_id = parse_interaction_id(row["id" if kind == "trace" else "traceId"]).hex
            self._traces.add(trace_id, (place, own | {"sessionId": row.get("sessionId") or session_id}))
        for name in ("trace", "traces", "observations", "scores"):
            for inner in (each for each in as_list(row.get(name)) if isinstance(each, dict)):
                self._gather(inner, place, row.get("id") if name == "traces" else None)


def _kind(value: Any) -> str | None:
    row = _in_camel_case(value)
    if not row.get("id"):
        return None
    if row.get("traceId") and "startTime" in row and "type" in row:
        return "observation"
    if (row.get("traceId") or row.get("sessionId")) and "dataType" in row:
        return "score"
    has_exchange = "input" in row and "output" in row and not row.keys().isdisjoint(("userId", "sessionId", "tags"))
    is_trace = has_exchange or not row.keys().isdisjoint(("observations", "htmlPath", "bookmarked"))
    return "trace" if is_trace and "timestamp" in row else None


def _in_camel_case(value: Any) -> Row:
    """Its blob storage and its Python SDK write snake_case."""
    return {to_camel(name) if "_" in name else name: each for name, each in as_dict(value).items()}


def _times(row: Row) -> Row:
    """Its blob storage writes UTC without saying so."""
    found = {}
    for name in ("timestamp", "startTime", "endTime"):
        if (time := row.get(name)) or (name != "endTime" and name in row):
            try:
                found[name] = parse_event_time(f"{time}Z" if _WITHOUT_OFFSET.fullmatch(str(time)) else time)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
    return found


def _root(trace_id: str, trace: Row, spans: list[Record]) -> Record:
    start = min([trace["timestamp"], *(span.start for span in spans)])
    end = max(span.end for span in spans) if spans else start
    # Where nothing inside it makes a turn, it stands for the agent.
    has_steps = any(span.attributes["langfuse.observation.type"] in ("generation", "agent") for span in spans)
    row = trace | {"type": "span" if has_steps else "agent", "startTime": start, "endTime": end, "level": None}
    root = _span(trace_id, row | {"usageDetails": None, "usage": None, "costDetails": None, "totalCost": None}, trace)
    root.span_id, root.parent_id = _span_id(trace_id), ""
    root.attributes = {name: value for name, value in root.attributes.items() if name.startswith("langfuse.")}
    return root


def _span(trace_id: str, row: Row, trace: Row) -> Record:
    metadata, kind, parent = as_dict(_value(row.get("metadata"))), as_text(row["type"]), row.get("parentObservationId")
    about = {name: value for each in (row, trace) for name, value in each.items() if value not in (None, "", [])}
    output = _value(row.get("output"))
    observation = {
        "type": kind.lower(),
        "input": _value(row.get("input")),
        # An instrumentor may give only the choice that the model made.
        "output": {"choices": [output]} if first(output, "message.role") and "index" in output else output,
        "model.name": first(row, "model", "providedModelName"),
        "model.parameters": _value(row.get("modelParameters")),
        "usage_details": _usage(row),
        "cost_details": _value(row.get("costDetails")) or {"total": first(row, "calculatedTotalCost", "totalCost")},
        "level": row.get("level"),
        "status_message": row.get("statusMessage"),
        **{f"metadata.{name}": value for name, value in metadata.items() if name not in _OF_SPAN},
    }
    of_trace = as_dict(_value(trace.get("metadata")))
    attributes = {
        **as_dict(_value(metadata.get("attributes"))),
        **{f"langfuse.observation.{name}": value for name, value in observation.items()},
        **{"langfuse.user.id": about.get("userId"), "langfuse.session.id": about.get("sessionId")},
        "langfuse.trace.tags": first(about, "tags", "traceTags"),
    }
    attributes = {name: as_text(value) for name, value in attributes.items() if value not in (None, "", {})}
    attributes |= {f"langfuse.trace.metadata.{name}": value for name, value in of_trace.items() if name not in _OF_SPAN}
    return Record(
        {"service.name": "langfuse"} | {f"langfuse.{name}": about.get(name) for name in ("release", "environment")},
        as_text(first(metadata, "scope.name")) or "langfuse",
        trace_id,
        _span_id(row["id"]),
        row["startTime"],
        max(row["startTime"], row.get("endTime") or 0),
        [],
        # The trace's own row may come in a later import.
        parent_id=_span_id(parent or trace_id),
        name=as_text(row.get("name")),
        attributes=attributes,
        is_root=not parent,
    )


def _span_id(key: Any) -> str:
    text = as_text(key)
    return text if re.fullmatch("[0-9a-f]{16}", text) else parse_sender_id(f"span {text}").hex[:16]


def _usage(row: Row) -> Any:
    older = as_dict(row.get("usage"))
    counts = (
        {name: older.get(name) for name in ("input", "output", "total")} if older.get("unit") != "CHARACTERS" else {}
    )
    return _value(row.get("usageDetails")) or (counts if any(counts.values()) else None)


def _value(value: Any) -> Any:
    """An export may hold JSON as text, and even twice over."""
    with suppress(BadJson):
        while isinstance(value, str) and value.startswith(('"', "{", "[")):
            value = parse_json(value.encode())
    return value


def _score(row: Row) -> Row:
    value = bool(row.get("value")) if row["dataType"] == "BOOLEAN" else row.get("value")
    same = {name: row.get(name) for name in ("name", "comment", "timestamp")}
    return same | {"value": value, "author": row.get("authorUserId")}
