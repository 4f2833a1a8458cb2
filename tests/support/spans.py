"""Spans of a small library assistant, in OTLP's JSON form."""

import base64
import json

from django.test import Client
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from observatory_app.models import Turn
from observatory_app.storage.catching_up import catch_up_all
from observatory_app.text import times
from observatory_app.upkeep.exports.streams import export_turns
from tests.support.jobs import work_off
from tests.support.turns import START

SYSTEM, QUESTION, REPLY = "You help in a library.", "Is Dune in?", "Yes, Dune is on shelf 9."
RESULT = '{"title": "Dune", "shelf": 9}'
ASKING = {"id": "c1", "name": "find_book", "arguments": {"title": "Dune"}}
OPENING = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": QUESTION}]
WITH_RESULT = [
    *OPENING,
    {"role": "assistant", "tool_calls": [ASKING]},
    {"role": "tool", "tool_call_id": "c1", "content": RESULT},
]
WHO = {"user.id": "ana", "session.id": "desk-1"}


def value(given):
    if isinstance(given, dict):
        return {"kvlistValue": {"values": pairs(given)}}
    if isinstance(given, list):
        return {"arrayValue": {"values": [value(each) for each in given]}}
    return {{str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}[type(given)]: given}


def pairs(attributes):
    return [{"key": key, "value": value(each)} for key, each in attributes.items() if each is not None]


def ids(number, trace):
    return {"traceId": f"{trace:032x}", "spanId": f"{trace:08x}{number:08x}"}


def span(number, attributes=None, *, trace=1, parent=None, at=None, name="span", scope="tests", error=None, **fields):
    """Unless `at` gives its start and end, it takes the ten milliseconds that its number points at."""
    start, end = at or (10 * number, 10 * number + 9)
    return {
        **ids(number, trace),
        "parentSpanId": ids(parent, trace)["spanId"] if parent else "",
        "name": name,
        "startTimeUnixNano": str((START + start) * 10**6),
        "endTimeUnixNano": str((START + end) * 10**6),
        "attributes": pairs(attributes or {}),
        "status": {"code": 2, "message": error} if error else {},
        "scope": scope,
        **fields,
    }


def log(number, name, body=None, *, at=0, attributes=None):
    time = str(START * 10**6 + number * 10**7 + at)
    return ids(number, 1) | {
        "eventName": name,
        "observedTimeUnixNano": time,
        "body": value(body or {}),
        "attributes": pairs(attributes or {}),
    }


def chat(messages=OPENING, reply=REPLY, *, asks=None, tokens=100, **more):
    """The attributes of a model's span in the GenAI convention."""
    answer = {"role": "assistant", "content": None if asks else reply, "tool_calls": asks and [asks]}
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "small",
        "gen_ai.input.messages": messages and json.dumps(messages),
        "gen_ai.output.messages": json.dumps([answer]) if messages and (reply or asks) else None,
        "gen_ai.usage.input_tokens": tokens,
        **more,
    }


def tool(result=RESULT, **more):
    named = {"name": "find_book", "call.id": "c1", "call.arguments": '{"title": "Dune"}', "call.result": result} | more
    return {"gen_ai.operation.name": "execute_tool"} | {f"gen_ai.tool.{key}": each for key, each in named.items()}


def request(items, *, service="library", protobuf=False):
    is_logs = any("eventName" in item for item in items)
    outer, middle, inner = (
        ("resourceLogs", "scopeLogs", "logRecords") if is_logs else ("resourceSpans", "scopeSpans", "spans")
    )
    scopes = [
        {"scope": {"name": item.get("scope", "")}, inner: [_in_base64(item) if protobuf else item]} for item in items
    ]
    body = {outer: [{"resource": {"attributes": pairs({"service.name": service})}, middle: scopes}]}
    if not protobuf:
        return json.dumps(body).encode()
    message = ExportLogsServiceRequest() if is_logs else ExportTraceServiceRequest()
    return ParseDict(body, message, ignore_unknown_fields=True).SerializeToString()


def _in_base64(item):
    return item | {
        key: base64.b64encode(bytes.fromhex(each)).decode() for key, each in item.items() if key.endswith("Id")
    }


class Exporter:
    def __init__(self, key):
        self.key = key

    def post(self, body, path="/v1/traces", kind="application/x-protobuf", **headers):
        client = Client(
            enforce_csrf_checks=True,
            headers=headers if "Authorization" in headers else {"X-API-KEY": self.key, **headers},
        )
        return client.generic("POST", path, body, CONTENT_TYPE=kind)

    def send(self, *items, **options):
        path = "/v1/logs" if "eventName" in items[0] else "/v1/traces"
        response = self.post(request(items, protobuf=True, **options), path)
        assert (response.status_code, response.content) == (200, b"")
        catch_up_all()

    def send_each(self, items):
        for item in items:
            self.send(item)


def wait(monkeypatch, milliseconds=5_000):
    later = times.now() + milliseconds
    monkeypatch.setattr(times, "now", lambda: later)
    work_off()


def turns():
    return [json.loads(line) for line in export_turns(Turn.objects.all(), "jsonl")]


def gist(turn):
    tokens = [call["usage"] and call["usage"]["inputTokens"] for call in turn["modelCalls"]]
    return turn["questionText"], turn["responseText"], turn["status"], tokens
