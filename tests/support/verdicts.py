"""Traces a reply without a store, which is quick enough for tables of cases."""

import json

from observatory_app.explain.sources.tracing import Tracer
from observatory_app.models import Turn
from observatory_app.record.sections.turn import section_record
from observatory_app.turns.chat import Message, ToolCall
from observatory_app.turns.records import Call, TurnRecord


def user(text, name=None):
    return [Message("user", text, name=name)]


def agent(text):
    return [Message("assistant", text)]


def ran(tool, result, **arguments):
    text = result if isinstance(result, str) else json.dumps(result)
    return [Message("assistant", tool_calls=(ToolCall(tool, arguments),)), Message("tool", text, name=tool)]


def tracer(reply, system="", messages=None, **call):
    messages = messages or user("Tell me, please.")
    question = next(each.text for each in reversed(messages) if each.role == "user")
    calls = [Call("reply", system=system, messages=messages, response=reply, **call)]
    record = TurnRecord(Turn(question_text=question, response_text=reply), calls=calls)
    section_record(record)
    return Tracer(record)


def judged(reply, system="", messages=None):
    """Returns the reply's last sentence."""
    return tracer(reply, system, messages).sentences()[-1]
