"""Changes a request in the way that an endpoint's refusal asks for. No model or vendor is known by its name."""

import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from observatory_app.prove.llm.answers import Answer
from observatory_app.turns.requests import numbered_id
from observatory_app.turns.schemas import plain_schema

Body = dict[str, Any]

_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
_NO_REASONING = "The model's reasoning before its earlier tool calls is not on record, so a placeholder stood for it."
_OTHER_SPELLINGS = {"response_format": r"text\.format", "reasoning_effort": r"thinking[_ ]?(level|budget)"}


class Repair(NamedTuple):
    change: Callable[[Body], Body]
    # The result says this, if the change makes the request another than the agent's.
    note: str = ""


def repair_for(refusal: Answer, body: Body, settings: list[str], made: tuple[Repair, ...]) -> Repair | None:
    """Returns only a new repair that changes the request, so trying them one after another comes to an end."""
    known = (repair for sign, repair in _REPAIRS if re.search(sign, refusal.text, re.I))
    named = (_leaving_out(name) for name in _named_settings(refusal, settings))
    return next((repair for repair in (*known, *named) if repair not in made and repair.change(body) != body), None)


def with_own_names(answer: Answer, tools: list[Body]) -> Answer:
    """Gives the tools that the model called the names that the agent knows them by."""
    names = [tool["function"]["name"] for tool in tools]
    own = {_plain_name(name): name for name in names} | {name: name for name in names}
    match answer.body:
        case {"choices": [{"message": {"tool_calls": list(calls)}}, *_]}:
            for call in calls:
                match call:
                    case {"function": {"name": str(name)} as function}:
                        function["name"] = own.get(name, name)
    return answer


def _named_settings(refusal: Answer, settings: list[str]) -> Iterator[str]:
    """A refusal may name several, as in "not both temperature and top_p". The field at fault or the rarest goes."""
    for said in (refusal.field_at_fault, refusal.text):
        for name in reversed(settings):
            spellings = filter(None, (name.replace("_", "[_. ]?"), _OTHER_SPELLINGS.get(name)))
            if re.search(rf"\b({'|'.join(spellings)})\b", said, re.I):
                yield name


def _leaving_out(name: str) -> Repair:
    return Repair(
        lambda body: {key: value for key, value in body.items() if key != name},
        f"The endpoint refused the setting {name}, so it was left out.",
    )


def _with_calls(body: Body, change: Callable[[Body], Body]) -> Body:
    messages = [
        each | {"tool_calls": list(map(change, each["tool_calls"]))} if "tool_calls" in each else each
        for each in body["messages"]
    ]
    return body | {"messages": messages}


def _with_functions(body: Body, change: Callable[[Body], Body]) -> Body:
    tools = [tool | {"function": change(tool["function"])} for tool in body.get("tools", ())]
    return body | {"tools": tools} if tools else body


def _with_blank_reasoning(body: Body) -> Body:
    # Kimi takes an empty text for a missing one.
    blank = {"reasoning_content": " "}
    return body | {"messages": [each | blank if each["role"] == "assistant" else each for each in body["messages"]]}


def _with_short_ids(body: Body) -> Body:
    calls = (call for message in body["messages"] for call in message.get("tool_calls", ()))
    ids = {call["id"]: numbered_id(number) for number, call in enumerate(calls)}
    messages = [
        each | {"tool_call_id": ids[each["tool_call_id"]]} if each.get("tool_call_id") in ids else each
        for each in body["messages"]
    ]
    return _with_calls(body | {"messages": messages}, lambda call: call | {"id": ids[call["id"]]})


def _with_plain_names(body: Body) -> Body:
    def renamed(function: Body) -> Body:
        return function | {"name": _plain_name(function["name"])}

    def with_function(holder: Body) -> Body:
        return holder | {"function": renamed(holder["function"])}

    if isinstance(choice := body.get("tool_choice"), dict) and "function" in choice:
        body = body | {"tool_choice": with_function(choice)}
    return _with_calls(_with_functions(body, renamed), with_function)


def _plain_name(name: str) -> str:
    """The checksum keeps `files.read` and `files/read` apart."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    return f"_{re.sub('[^A-Za-z0-9_-]', '_', name)[:54]}_{zlib.crc32(name.encode()):08x}"


def _with_plain_schema(function: Body) -> Body:
    schema = {"parameters": plain_schema(function["parameters"])} if "parameters" in function else {}
    return {key: value for key, value in function.items() if key != "strict"} | schema


# Each has the words by which a refusal asks for it. They are those of OpenAI, Google, DeepSeek, Kimi and Mistral.
_REPAIRS = (
    (
        r"reasoning_effort to \W{0,2}none",
        Repair(
            lambda body: body | {"reasoning_effort": "none"},
            "The endpoint takes tools only with reasoning off, so requests with tools were sent with reasoning_effort "
            "none. The model may answer otherwise than it does for the agent.",
        ),
    ),
    (r"thought[_ ]?signature", Repair(lambda body: _with_calls(body, lambda call: call | _UNSIGNED), _NO_REASONING)),
    (r"reasoning_content", Repair(_with_blank_reasoning, _NO_REASONING)),
    (r"tool call id.{0,200}length of 9", Repair(_with_short_ids)),
    (
        r"function name|(function|tools?|custom|input)[\w.\[\]]{0,40}\.name\b",
        Repair(_with_plain_names, "The endpoint refused some tools' names, so the model saw them respelled."),
    ),
    (
        r"invalid schema for function|function_declarations|input_schema",
        Repair(
            lambda body: _with_functions(body, _with_plain_schema),
            "The endpoint refused the tools' schemas, so they were sent without `strict` and their rarer keywords.",
        ),
    ),
)
