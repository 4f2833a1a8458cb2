"""Conversations with tools, as the OTLP requests that an instrumented agent would send: one for each turn."""

import json
import time
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.speed.turns import AGENT, sentence

Message = dict[str, Any]

_POLICY = "\n".join(sentence(18) for _ in range(55))


def made_up(count: int) -> Iterator[list[Message]]:
    """They have the shape of τ-bench's airline conversations: a policy of 6 KB, seven turns and six tool calls."""
    for _ in range(count):
        messages: list[Message] = [{"role": "system", "content": _POLICY}]
        for number in range(7):
            messages.append({"role": "user", "content": sentence(18)})
            if number:
                call = {"id": f"c{number}", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
                rows = [{"code": f"HAT{100 + number * 7 + row}", "note": sentence(14)} for row in range(6)]
                messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(rows)})
            messages.append({"role": "assistant", "content": f"Flight HAT{100 + number * 7}: {sentence(45)}"})
        yield messages


def as_exports(messages: list[Message]) -> Iterator[bytes]:
    session = uuid4().hex
    starts = [at for at, message in enumerate(messages) if message["role"] == "user"]
    for start, end in zip(starts, [*starts[1:], len(messages)], strict=True):
        steps = [_step(messages, at) for at in range(start + 1, end)]
        if steps:
            yield _export([*steps, {"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": session}])


def _step(messages: list[Message], at: int) -> dict[str, str]:
    message = messages[at]
    if message["role"] == "tool":
        return {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": message.get("name", "look_up"),
            "gen_ai.tool.call.id": message["tool_call_id"],
            "gen_ai.tool.call.result": message["content"],
        }
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "gpt-4o",
        "gen_ai.input.messages": json.dumps(messages[:at]),
        "gen_ai.output.messages": json.dumps([message]),
    }


def _export(steps: list[dict[str, str]]) -> bytes:
    """The last step is the root, which ends after the others."""
    export, trace, began = ExportTraceServiceRequest(), uuid4().bytes, time.time_ns()
    sender = export.resource_spans.add()
    sender.resource.attributes.add(key="service.name").value.string_value = AGENT
    spans = sender.scope_spans.add().spans
    for number, attributes in enumerate(steps, 1):
        is_root = number == len(steps)
        span = spans.add(trace_id=trace, span_id=number.to_bytes(8), name=attributes["gen_ai.operation.name"])
        span.parent_span_id = b"" if is_root else len(steps).to_bytes(8)
        span.start_time_unix_nano = began + (0 if is_root else number * 10**6)
        span.end_time_unix_nano = began + (number + 1) * 10**6
        for key, value in attributes.items():
            span.attributes.add(key=key).value.string_value = value
    return export.SerializeToString()
