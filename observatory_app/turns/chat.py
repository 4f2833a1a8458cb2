"""The messages of a chat call, and their plain rendering as one prompt.

Stored sections hold offsets into that rendering, so it is part of the storage format and must never change.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from observatory_app.text import limits

Role = Literal["system", "user", "assistant", "tool"]

# Text that no named provider wrote belongs to one of these, or to the tool that returned it.
SYSTEM, TOOLS, HISTORY = "SYSTEM", "TOOLS", "HISTORY"
SECTION_ONLY = (SYSTEM, TOOLS, HISTORY)
TOOL_PREFIX = "tool:"
# This stands between two messages, and after the tools.
BETWEEN = "\n\n"
# A vendor's request that a person approve a tool, and its search of the web, are read as calls of these tools.
APPROVAL, WEB_SEARCH = "mcp_approval", "web_search"

# `json.dumps` would make a new encoder for every value, which takes longer than the encoding.
_as_json = json.JSONEncoder(ensure_ascii=False).encode

_READS_AS_ERROR = re.compile(
    r"""\s*(?:(?:Error|ERROR|Exception|[A-Z]\w+Error)\b:? |\{\s*["']error["']\s*:\s*(?!null|false|""))"""
)


class ToolCall(NamedTuple):
    name: str
    arguments: Any = None
    id: str | None = None


class Message(NamedTuple):
    role: Role
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    name: str | None = None
    is_error: bool = False


class Part(NamedTuple):
    """Where the tool definitions, a message's text or its tool calls stand in the rendering."""

    kind: Literal["tools", "text", "tool_calls"]
    # This is the position of its message, and -1 for the definitions.
    message: int
    start: int
    end: int


def tool_provider(name: str | None) -> str:
    return (TOOL_PREFIX + (name or "unnamed"))[: limits.NAME_CHARS]


def is_automatic(provider_name: str) -> bool:
    return provider_name in SECTION_ONLY or provider_name.startswith(TOOL_PREFIX)


def is_answer_to(result: Message, call: ToolCall) -> bool:
    return call.id == result.tool_call_id if call.id and result.tool_call_id else call.name == result.name


def reads_as_error(result: str) -> bool:
    return bool(_READS_AS_ERROR.match(result))


def question_position(messages: Sequence[Message]) -> int:
    """Returns the position of the last user message, or -1."""
    return next((at for at in reversed(range(len(messages))) if messages[at].role == "user"), -1)


def render_chat(messages: Sequence[Message], tools: Sequence[Any]) -> tuple[str, list[Part]]:
    pieces, parts, length = [], [], 0
    for kind, message, before, text in _pieces(messages, tools):
        before = before if length else before.lstrip()
        parts.append(Part(kind, message, length + len(before), length + len(before) + len(text)))
        pieces += [before, text]
        length = parts[-1].end
    return "".join(pieces), parts


def render_prompt(messages: Sequence[Message], tools: Sequence[Any]) -> str:
    return "".join([before + text for _, _, before, text in _pieces(messages, tools)]).removeprefix(BETWEEN)


def render_tools(tools: Sequence[Any]) -> str:
    return "\n".join(_as_json(tool) for tool in tools)


def render_tool_calls(calls: Sequence[ToolCall]) -> str:
    return "\n".join(f"{call.name}({arguments_text(call.arguments)})" for call in calls)


def arguments_text(arguments: Any) -> str:
    return "" if arguments is None else arguments if isinstance(arguments, str) else _as_json(arguments)


def _pieces(messages: Sequence[Message], tools: Sequence[Any]) -> Iterator[tuple[Any, int, str, str]]:
    if tools:
        yield "tools", -1, "tools: ", render_tools(tools)
    for at, message in enumerate(messages):
        yield "text", at, f"{BETWEEN}{message.role}: ", message.text
        if message.tool_calls:
            yield "tool_calls", at, "\n" if message.text else "", render_tool_calls(message.tool_calls)
