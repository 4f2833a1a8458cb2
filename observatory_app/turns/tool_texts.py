"""What a turn's model wrote when it called tools: the values in their arguments, and what it said beside them."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from observatory_app.text import limits
from observatory_app.text.json_text import BadJson, parse_json
from observatory_app.turns.chat import TOOL_PREFIX
from observatory_app.turns.records import TurnRecord


def said_beside_tools(record: TurnRecord) -> list[str]:
    """Claude Code may say that a call asked for a tool, and give neither the prompt nor the tool's name."""
    asking = (c for c in record.calls if c.tool_calls or (c.purpose == "plan" and not c.has_prompt))
    return [text for text in dict.fromkeys(call.response for call in asking) if text not in record.turn.response_text]


def searched_values(record: TurnRecord) -> dict[str, str]:
    """Returns the distinct values in the turn's own tool calls, each with the name of a tool that was given it.

    The shortest come first, so that the limit cuts a file's contents and not the id that was sent after them.
    """
    given = [(asked.name, asked.arguments) for call in record.calls for asked in call.tool_calls]
    given += [(entry.provider_name.removeprefix(TOOL_PREFIX), entry.arguments) for entry in record.entries]
    tools = {value: tool for tool, arguments in given for value in _values(_parsed(arguments))}
    kept, room = {}, limits.SEARCHED_ARGUMENT_CHARS
    for value in sorted(tools, key=len):
        if room <= 0:
            break
        kept[value[:room]] = tools[value]
        room -= len(value)
    return kept


def _parsed(arguments: Any) -> Any:
    """In arguments that came as JSON text, the escapes would hide values and the keys would match."""
    if isinstance(arguments, str) and arguments.lstrip().startswith(("{", "[")):
        with suppress(BadJson):
            return parse_json(arguments.encode())
    return arguments


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    elif isinstance(value, float):
        # Python writes a small amount as 1e-05, which nobody would search for.
        yield format(Decimal(repr(value)), "f")
    elif isinstance(value, str | int) and not isinstance(value, bool) and value != "":
        yield str(value)
