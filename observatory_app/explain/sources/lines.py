"""Divides the input of model calls into blocks, each of one provider and one message, and those into lines."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from observatory_app.explain.sources.pieces import Piece
from observatory_app.explain.sources.wordings import Wording
from observatory_app.text.patterns import Span
from observatory_app.turns.chat import HISTORY, TOOLS, question_position, render_chat
from observatory_app.turns.records import Call, Entry, Input, TurnRecord

# These name the text that no provider wrote.
QUESTION, TEMPLATE = "QUESTION", "TEMPLATE"
# This is the role of the tool calls in a message.
ARGUMENTS = "arguments"


@dataclass(eq=False, slots=True)
class Block:
    provider_name: str
    text: str = ""
    # This is the position of its call, and None for an output that is in no prompt.
    call: int | None = None
    in_system: bool = False
    start: int = 0
    # In a chat call, these are the role and the position of its message.
    role: str = ""
    message: int = -1


class Line(NamedTuple):
    block: Block
    piece: Piece

    @property
    def provider_name(self) -> str:
        return self.block.provider_name

    @property
    def wording(self) -> Wording:
        return self.piece.wording

    @property
    def text(self) -> str:
        return self.piece.wording.text

    @property
    def start(self) -> int:
        return self.block.start + self.piece.start


def input_blocks(record: TurnRecord, positions: Sequence[int]) -> Iterator[Block]:
    """Yields those of each call in turn, but for a call whose messages have all been seen."""
    seen: set[int] = set()
    questions: set[int] = set()
    for position in positions:
        call = record.calls[position]
        system = Input(call.system, call.system_sections, True)
        yield from _by_section(Block(TEMPLATE, call=position, in_system=True), system)
        question = id(call.messages[at]) if (at := question_position(call.messages)) >= 0 else 0
        held = {id(call.tools), *map(id, call.messages)}
        if not (call.messages and held <= seen and question in questions):
            yield from _prompt_blocks(call, position)
        seen |= held
        questions.add(question)


def output_blocks(entries: Sequence[Entry]) -> list[Block]:
    return [
        Block(entry.provider_name, entry.output.text, role="tool" if entry.kind == "tool" else "")
        for entry in entries
        if entry.output
    ]


def _prompt_blocks(call: Call, position: int) -> Iterator[Block]:
    if not call.messages:
        yield from _by_section(Block(TEMPLATE, call=position), Input(call.plain_prompt, call.sections, False))
        return
    prompt, parts = render_chat(call.messages, call.tools)
    given, question = Input(prompt, call.sections, False), question_position(call.messages)
    for kind, at, start, end in parts:
        role = "" if kind == "tools" else ARGUMENTS if kind == "tool_calls" else call.messages[at].role
        name = TOOLS if kind == "tools" else QUESTION if at == question else TEMPLATE
        yield from _by_section(Block(name, call=position, role=role, message=at), given, (start, end))


def _by_section(like: Block, given: Input, within: Span | None = None) -> Iterator[Block]:
    """`like` has what the blocks share, and names the text between the sections."""

    def block(name: str, role: str, start: int, end: int) -> Iterator[Block]:
        if (text := given.text[start:end]).strip():
            yield Block(name, text, like.call, like.in_system, start, role, like.message)

    at, last = within or (0, len(given.text))
    for position in range(bisect.bisect_right(given.sections, at, key=lambda each: each.end), len(given.sections)):
        name, start, end, _ = given.sections[position]
        if start >= last:
            break
        start, end = max(start, at), min(end, last)
        yield from block(like.provider_name, like.role, at, start)
        # What a provider put into a message is that provider's, and was not said by the user.
        yield from block(name, like.role if name == HISTORY or like.role == "tool" else "", start, end)
        at = end
    yield from block(like.provider_name, like.role, at, last)
