"""Makes a recorded call again as a request, with its real roles, tools and settings, and without some of its text."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from observatory_app.text.attachments import holds_marker
from observatory_app.text.patterns import Span
from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.chat import Message, ToolCall, arguments_text, render_chat
from observatory_app.turns.pairs import Place, pairs_in
from observatory_app.turns.records import Call
from observatory_app.turns.schemas import as_json_schema
from observatory_app.turns.settings import ABOUT_TOOLS, as_sent

# OpenAI takes no longer id, and Anthropic no other characters.
_USABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_TOOL_TYPE = re.compile(r"[a-z][A-Za-z0-9_]{0,40}")


class Chat(NamedTuple):
    """A request to a model, in the form of OpenAI's chat completions."""

    messages: list[dict[str, Any]]
    tools: list[dict[str, Any]]
    settings: Mapping[str, Any] = {}
    # These name what the recorded call had and the request lacks, whatever is cut from it. They quote no user's words.
    left_out: tuple[str, ...] = ()

    @classmethod
    def of(cls, prompt: str, *, system: str = "") -> "Chat":
        instructions = [{"role": "system", "content": system}] if system else []
        return cls([*instructions, {"role": "user", "content": prompt}], [])

    @property
    def tokens(self) -> int:
        """An estimate."""
        tools = json.dumps(self.tools, ensure_ascii=False) if self.tools else ""
        return estimate_tokens(tools) + sum(estimate_tokens(message["content"] or "") for message in self.messages)

    def with_tools_as_text(self) -> "Chat":
        """llama.cpp cannot follow a grammar of ours while it is offered tools, but must still read about them."""
        if not self.tools:
            return self
        listed = "\n".join(["# Tools", *(json.dumps(tool["function"], ensure_ascii=False) for tool in self.tools)])
        first, *rest = self.messages
        if first["role"] == "system":
            return Chat([first | {"content": f"{first['content']}\n\n{listed}"}, *rest], [])
        return Chat([{"role": "system", "content": listed}, *self.messages], [])

    def with_padding(self, padding: str) -> "Chat":
        """Lengthens the first message after the system prompt, which is what an endpoint that cuts drops first."""
        messages = list(self.messages)
        at = next((at for at, each in enumerate(messages) if each["role"] != "system"), 0)
        messages[at] = messages[at] | {"content": padding + (messages[at]["content"] or "")}
        return self._replace(messages=messages)


def request_for(
    call: Call, *, cut_system: Iterable[Span] = (), cut_prompt: Iterable[Span] = (), tools: bool = True
) -> Chat:
    """The spans to cut are in the call's system prompt and in its prompt."""
    system, cuts = _without(call.system, (0, len(call.system)), sorted(cut_system)), sorted(cut_prompt)
    defined = [_function(tool) for tool in call.tools if is_function(tool)]
    functions = [{"type": "function", "function": each} for each in defined if tools]
    settings, unsent = as_sent(call.settings, functions={each["name"] for each in defined})
    settings = {name: value for name, value in settings.items() if tools or name not in ABOUT_TOOLS}
    left_out = (*(f"the setting {name}, which cannot be sent again" for name in unsent), *_left_out(call))
    if not call.messages:
        plain = Chat.of(_without(call.prompt, (0, len(call.prompt)), cuts), system=system)
        return Chat(plain.messages, functions, settings, left_out)
    prompt, parts = render_chat(call.messages, call.tools)
    spans = ((part.start, part.end) for part in parts if part.kind == "text")
    edited = [each._replace(text=_without(prompt, span, cuts)) for each, span in zip(call.messages, spans, strict=True)]
    # A tool's call and its result stay even when they are empty, because an endpoint refuses one without the other.
    kept = [each for each in edited if each.text.strip() or each.tool_calls or each.role == "tool"] or edited[-1:]
    messages = list(as_openai([Message("system", system), *kept] if system else kept))
    return Chat(messages, functions, settings, left_out)


def as_openai(messages: Sequence[Message]) -> Iterator[dict[str, Any]]:
    """Endpoints want each result right after the message that asked for it, with an id that no other call has."""
    results, ids = pairs_in(messages).results, _ids(messages)
    placed = set(results.values())
    for at, message in enumerate(messages):
        if message.tool_calls:
            places = [(at, number) for number in range(len(message.tool_calls))]
            calls = [_tool_call(call, ids[place]) for place, call in zip(places, message.tool_calls, strict=True)]
            yield {"role": message.role, "content": message.text or None, "tool_calls": calls}
            for position, place in sorted((results[place], place) for place in places if place in results):
                yield {"role": "tool", "content": messages[position].text, "tool_call_id": ids[place]}
        elif message.role != "tool":
            yield {"role": message.role, "content": message.text}
        elif at not in placed:
            yield {"role": "tool", "content": message.text, "tool_call_id": message.tool_call_id or f"call_{at}"}


def numbered_id(number: int) -> str:
    """Mistral takes only ids of nine letters and digits."""
    return f"call{number:05}"


def is_function(tool: Any) -> bool:
    return isinstance(tool, dict) and isinstance(tool.get("name"), str) and "type" not in tool


def _ids(messages: Sequence[Message]) -> dict[Place, str]:
    """Gemini gives tool calls no ids, and some models give each answer's calls the same ones."""
    recorded = {(at, n): call.id or "" for at, each in enumerate(messages) for n, call in enumerate(each.tool_calls)}
    unused = set(recorded.values())
    taken = frozenset(unused)
    spare = (key for key in map(numbered_id, itertools.count()) if key not in taken)
    ids = {}
    for place, key in recorded.items():
        ids[place] = key if key in unused and _USABLE_ID.fullmatch(key) else next(spare)
        unused.discard(key)
    return ids


def _tool_call(call: ToolCall, key: str) -> dict[str, Any]:
    """Most endpoints parse the arguments as an object, which those of a free-form tool are not."""
    arguments = call.arguments if isinstance(call.arguments, dict) else {"input": call.arguments}
    text = "{}" if call.arguments in (None, "") else arguments_text(arguments)
    return {"id": key, "type": "function", "function": {"name": call.name, "arguments": text}}


def _function(tool: dict[str, Any]) -> dict[str, Any]:
    return tool | {"parameters": as_json_schema(tool["parameters"])} if "parameters" in tool else tool


def _left_out(call: Call) -> Iterator[str]:
    # Gemini's own tools have no type, but are an object's only key.
    others = [tool if isinstance(tool, dict) else {} for tool in call.tools if not is_function(tool)]
    kinds = (str(tool.get("type") or next((key for key in tool if tool[key] is not None), "")) for tool in others)
    for kind in dict.fromkeys(kind if _TOOL_TYPE.fullmatch(kind) else "unknown" for kind in kinds):
        yield f"a tool of the type {kind}, since only functions can be sent"
    if not call.tools and (call.tool_calls or any(message.tool_calls for message in call.messages)):
        yield "definitions of the tools that it names, since none are on record"
    if any(map(holds_marker, (call.system, call.plain_prompt, *(message.text for message in call.messages)))):
        yield "images and files, which are recorded only as markers"


def _without(text: str, within: Span, cuts: list[Span]) -> str:
    """A cut of whole lines takes its line break along."""
    pieces, (at, last) = [], within
    first = at
    for start, end in cuts:
        if start < last and end > at:
            pieces.append(text[at : max(start, at)])
            fills_lines = (start <= first or text[start - 1] == "\n") and text.startswith("\n", end)
            at = min(end + fills_lines, last)
    return "".join([*pieces, text[at:last]])
