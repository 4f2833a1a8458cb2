"""Pairs the tool results among a call's messages with the tool calls that they answer."""

from collections.abc import Sequence
from typing import NamedTuple

from observatory_app.turns.chat import Message, ToolCall, is_answer_to

# This is the position of a message, and the position of one of its tool calls.
Place = tuple[int, int]


class Pairs(NamedTuple):
    # These are the positions of the results, by the place of the call that each answers.
    results: dict[Place, int]
    lone_calls: list[Place]
    lone_results: list[int]


def pairs_in(messages: Sequence[Message]) -> Pairs:
    """Some models use the same ids in every answer, so a result belongs to the latest message that asks for it."""
    results: dict[Place, int] = {}
    lone_results: list[int] = []
    waiting: dict[Place, ToolCall] = {}
    for at, message in enumerate(messages):
        if message.role == "tool":
            if fitting := [place for place, call in waiting.items() if may_answer(message, call)]:
                place = max(fitting, key=lambda place: (place[0], -place[1]))
                results[place] = at
                del waiting[place]
            else:
                lone_results.append(at)
        for number, call in enumerate(message.tool_calls):
            waiting[at, number] = call
    return Pairs(results, list(waiting), lone_results)


def may_answer(result: Message, call: ToolCall) -> bool:
    """A result that can be told neither by its id nor by its name answers whichever call is next."""
    return is_answer_to(result, call) or not (result.name or (result.tool_call_id and call.id))
