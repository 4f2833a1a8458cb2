"""Makes a model call, a provider entry, or an agent's question and reply from what a convention read."""

from typing import Any

from observatory_app.record.chat.content import ToolRun, result_parts, result_text
from observatory_app.record.chat.fields import as_text, first
from observatory_app.record.chat.messages import read_messages, read_system, read_tools, unwrapped
from observatory_app.record.chat.responses import Response, read_response
from observatory_app.record.chat.usage import Usage, as_dollars, read_usage, tier_of
from observatory_app.record.otlp.attributes import as_dict, parsed
from observatory_app.record.otlp.spans import Reading
from observatory_app.record.sections.tools import ToolResult, entry_for
from observatory_app.text import limits
from observatory_app.turns.chat import Message, question_position, tool_provider
from observatory_app.turns.serializers import present_message
from observatory_app.turns.settings import is_setting

Content = dict[str, Any]
# Under this key, a call has the entries of the tools that the vendor ran, until they become spans of their own.
RUNS = "runs"

_DOCUMENT_TEXT = ("content", "page_content", "pageContent", "text")
_LANGCHAIN_TYPES = ("human", "ai", "system", "tool", "HumanMessage", "AIMessage", "SystemMessage", "ToolMessage")
_QUESTION_KEYS = ("question", "query", "input", "message", "prompt", "user_msg", "text")


def call_from(reading: Reading) -> Content:
    messages, response = read_messages(reading.input), read_response(reading.output or None)
    settings, usage = as_dict(reading.settings).items(), _usage(reading, response)
    return without_empty(
        {
            "model": as_text(reading.name or response.model),
            "system": read_system(reading.system),
            "messages": _presented(messages),
            "tools": read_tools(reading.tools),
            # Senders put whole requests and responses among the settings, headers and prompts included.
            "settings": {
                name: value
                for name, value in settings
                if is_setting(name, value) and value not in (None, [], "Infinity")
            },
            "response": response.text,
            "thought": response.reasoning,
            "toolCalls": [call._asdict() for call in response.tool_calls],
            RUNS: [_run_entry(run) for run in response.runs],
            "usage": usage.counts,
            "serviceTier": tier_of(reading.tier or usage.tier, reading.settings),
            "costUsd": usage.cost,
        }
    )


def tool_entry_from(reading: Reading, span_name: str) -> Content:
    result, wrapper = reading.output, parsed(reading.output)
    match wrapper:
        case {"type": "tool", "data": dict(message)} | ({"type": "tool", "tool_call_id": _} as message):
            result = message.get("content")
            reading.id = reading.id or message.get("tool_call_id")
            reading.error = reading.error or (as_text(result) if message.get("status") == "error" else None)
        case {"tool_name": _, "raw_output": raw}:
            result = "\n".join(as_text(first(block, "text")) for block in _listed(wrapper.get("blocks")))
            result = result or first(wrapper, "content") or raw
        case _ if result_parts(wrapper):
            result = wrapper
            reading.error = reading.error or (result_text(result) if first(wrapper, "isError") is True else None)
    arguments = _arguments(reading.input)
    return without_empty(
        {
            "providerName": tool_provider(as_text(reading.name) or span_name),
            "kind": "tool",
            "toolCallId": as_text(reading.id),
            # LangChain gives a lone argument without its name. The model's own call has it.
            "arguments": arguments if isinstance(arguments, dict) or not reading.id else None,
            "output": {"text": result_text(result)},
        }
    )


def retriever_entry_from(reading: Reading, span_name: str) -> Content:
    found = parsed(reading.output)
    documents = _listed(first(found, "documents") or found)
    texts = [each if isinstance(each, str) else first(each, *_DOCUMENT_TEXT) for each in documents]
    output: dict[str, Any] = {"text": as_text(reading.output) if found != [] else ""}
    if texts and all(isinstance(text, str) for text in texts):
        facts = [
            {name: value for name, value in as_dict(each).items() if name not in _DOCUMENT_TEXT and value is not None}
            for each in documents
        ]
        output = {"text": "\n\n".join(texts), "data": {"documents": facts} if any(facts) else {}}
    name = as_text(reading.name) or span_name or "retriever"
    return without_empty(
        {
            "providerName": name[: limits.NAME_CHARS],
            "kind": "retriever",
            "arguments": _arguments(reading.input),
            "output": output,
        }
    )


def exchange_from(reading: Reading) -> Content:
    """These are only hints, which outcomes.py checks against the model calls."""
    given = parsed(reading.input)
    messages = read_messages(_listed(first(given, "messages", "prompt") or _if_messages(given)))
    at = question_position(messages)
    question = messages[at].text if at >= 0 else first(given, *_QUESTION_KEYS) or given
    is_unanswered = messages and messages[-1].role != "assistant"
    return without_empty(
        {
            "questionText": question if isinstance(question, str) else "",
            "responseText": _returned_text(parsed(reading.output)),
            "messages": _presented(messages) if is_unanswered else [],
            "system": read_system(reading.system),
        }
    )


def reported_in(call: Content) -> Content:
    """Returns what a span around calls says of them all."""
    reported = {"usage": call.get("usage"), "costUsd": call.get("costUsd")}
    return without_empty(reported | {"model": call.get("model")}) if any(reported.values()) else {}


def _run_entry(run: ToolRun) -> Content:
    entry = entry_for(ToolResult(run.result, run.call))
    return without_empty(
        {
            "providerName": entry.provider_name,
            "kind": "tool",
            "toolCallId": entry.tool_call_id,
            "arguments": entry.arguments,
            "output": {"text": run.result.text},
            "error": entry.error,
        }
    )


def _returned_text(returned: Any) -> str:
    """An agent returns a text, a structured answer, a message, or a state whose last message is its answer."""
    if (structured := first(returned, "structured_response")) is not None:
        return as_text(structured)
    if listed := _listed(first(returned, "messages")) or _if_messages(returned) or _if_messages([returned]):
        last = read_messages(listed[-1:])[-1:]
        return last[0].text if last and last[0].role == "assistant" and not last[0].tool_calls else ""
    return as_text(returned) if returned not in ({}, []) else ""


def _if_messages(value: Any) -> list[Any]:
    items = _listed(value)
    is_message = (first(each, "role") or first(unwrapped(each), "type") in _LANGCHAIN_TYPES for each in items)
    return items if all(is_message) else []


def without_empty(content: Content) -> Content:
    return {name: value for name, value in content.items() if value not in (None, "", [], {})}


def _presented(messages: list[Message]) -> list[Any]:
    """With content capture off, some senders still list the messages' roles."""
    return [present_message(each) for each in messages] if any(each.text for each in messages) else []


def _usage(reading: Reading, response: Response) -> Usage:
    """A convention has names for only some of the counts, and the vendor's own usage may have the rest."""
    usage, model = Usage({}, cost=as_dollars(reading.cost)), as_text(reading.name or response.model)
    for each in (reading.usage, reading.vendor_usage, response.usage):
        usage = usage.completed_by(read_usage(each, lambda _: None, model))
    return usage.with_searches(response.runs)


def _arguments(given: Any) -> Any:
    """Decorators record a function's arguments as `args` and `kwargs`."""
    match arguments := parsed(given):
        case {"args": [], "kwargs": named}:
            return named
        case {"args": [only], "kwargs": named} if not named:
            return only
    return arguments


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
