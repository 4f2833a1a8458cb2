"""Ties the tool results in a turn's messages to its entries, and makes an entry for each result that has none."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from observatory_app.text.cutting import clip
from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.chat import Message, ToolCall, is_answer_to, question_position, reads_as_error, tool_provider
from observatory_app.turns.records import Entry, Output


class ToolResult(NamedTuple):
    message: Message
    call: ToolCall | None


def tool_results(messages: Sequence[Message]) -> Iterator[tuple[int, ToolResult]]:
    """Yields the results since the last user message, with their positions. Those tools ran in this turn."""
    waiting: list[ToolCall] = []
    for at in range(question_position(messages) + 1, len(messages)):
        message = messages[at]
        waiting += message.tool_calls
        if message.role == "tool":
            call = next((each for each in waiting if is_answer_to(message, each)), None)
            if call:
                waiting.remove(call)
            yield at, ToolResult(message, call)


def entry_for(result: ToolResult) -> Entry:
    message, call = result
    failed = message.is_error or reads_as_error(message.text)
    return Entry(
        tool_provider(message.name),
        text_length=len(message.text),
        tokens=estimate_tokens(message.text),
        error=(clip(message.text, 500) or "The tool failed.") if failed else None,
        kind="tool",
        tool_call_id=message.tool_call_id,
        arguments=call.arguments if call else None,
        output=Output(message.text, {}, {}),
        is_inferred=True,
    )


def match_entries(results: list[ToolResult], entries: list[Entry]) -> list[Entry | None]:
    """Returns the entry of each result: the one with its id and text, else with its id, else with its tool's name."""
    tests: list[Callable[[Entry, Message], bool]] = [
        lambda entry, message: entry.tool_call_id == message.tool_call_id and _has_text(entry, message),
        lambda entry, message: message.tool_call_id is not None and entry.tool_call_id == message.tool_call_id,
        lambda entry, message: entry.tool_call_id is None and _is_named(entry, message) and _has_text(entry, message),
        lambda entry, message: entry.tool_call_id is None and _is_named(entry, message),
    ]
    free = [entry for entry in entries if entry.kind == "tool" or entry.tool_call_id]
    matched: list[Entry | None] = [None] * len(results)
    for test in tests:
        for at, (message, _) in enumerate(results):
            if (
                matched[at] is None
                and (found := next((n for n, entry in enumerate(free) if test(entry, message)), None)) is not None
            ):
                matched[at] = free.pop(found)
    return matched


def _has_text(entry: Entry, message: Message) -> bool:
    return entry.output.text == message.text if entry.output else entry.text_length == len(message.text)


def _is_named(entry: Entry, message: Message) -> bool:
    return entry.provider_name in (message.name, tool_provider(message.name))
