"""The lines that the writer of a reply, or of one call, had before it."""

import bisect
import copy
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from observatory_app.explain.sources.index import LineIndex
from observatory_app.explain.sources.lines import Block, Line, input_blocks, output_blocks
from observatory_app.explain.sources.pieces import Reader
from observatory_app.explain.sources.queries import Feature
from observatory_app.explain.sources.voices import Voice, Voices
from observatory_app.explain.sources.wordings import Wording
from observatory_app.models import Turn
from observatory_app.storage.reads import read_prompts, read_record
from observatory_app.text.cutting import fair_share
from observatory_app.turns.chat import TOOL_PREFIX, TOOLS, arguments_text, is_answer_to
from observatory_app.turns.records import Call, Entry, TurnRecord
from observatory_app.turns.repeats import starts_with
from observatory_app.turns.tool_runs import is_withheld, perhaps_returned, run_within

READ_CHARS = 600_000


class Match(NamedTuple):
    line: Line
    # This is the line's position among the lines of the prompts.
    at: int
    voice: Voice
    rank: float
    held: frozenset[Feature]
    among: LineIndex

    @property
    def surroundings(self) -> list[Wording]:
        """In a conversation, the lines around a message are other messages."""
        return self.among.surroundings(self.at) if self.voice <= Voice.TEXT or self.line.block.role else []


def read_for_tracing(turn: Turn) -> TurnRecord:
    """Providers' outputs are needed only where they stand in for a prompt, or shaped the reply from outside it."""
    record = read_prompts(turn)
    needs_outputs = not record.calls or any(entry.is_step for entry in record.entries)
    return read_record(turn) if record.entries and needs_outputs else record


def calls_before_reply(record: TurnRecord) -> list[int]:
    """A call that came after the reply was shown the reply, and would seem to be its source. The main call is first."""
    calls, reply = record.calls, record.turn.response_text.strip()
    if (main := record.main_call) is None:
        return [at for at, call in enumerate(calls) if not (reply and reply in call.prompt)][::-1]
    last = next(at for at, call in enumerate(calls) if call is main)
    # What a sub-agent was given reached the reply only through that agent's answer.
    return [at for at in range(last, -1, -1) if calls[at].agent == main.agent]


class Prompts:
    def __init__(self, inputs: "Inputs", positions: list[int], outputs: list[Entry]) -> None:
        self.record, self.voices, self.positions = inputs.record, inputs.voices, positions
        self.inputs = inputs
        distinct: dict[tuple[object, ...], Block] = {}
        for block in (*input_blocks(self.record, positions), *output_blocks(outputs)):
            distinct.setdefault((block.provider_name, block.role, block.text, block.role and block.message), block)
        sizes = [len(block.text) for block in distinct.values()]
        self.is_cut = sum(sizes) > READ_CHARS
        most = fair_share(sizes, READ_CHARS) if self.is_cut else READ_CHARS
        blocks = [replace(each, text=each.text[:most]) if len(each.text) > most else each for each in distinct.values()]
        lines: list[Line] = []
        self._starts: list[tuple[int, Block]] = []
        for block in blocks:
            if pieces := inputs.reader.pieces(block.text):
                self._starts.append((len(lines), block))
                lines += [Line(block, piece) for piece in pieces]
        self.index, self._seen = LineIndex(lines), len(lines)
        self._call: int | None = None
        is_missing = self.record.turn.has_partial_prompts or not positions or not self.index.lines
        is_hidden = any(map(is_withheld, run_within([self.record.calls[at] for at in positions], self.record.entries)))
        # Otherwise nothing can be said to be in none of them.
        self.is_whole = not (self.is_cut or is_missing or is_hidden)

    @property
    def lines(self) -> list[Line]:
        return self.index.lines[: self._seen]

    @cached_property
    def results(self) -> dict[str, list[int]]:
        """Leads from each tool to the first lines of its results."""
        firsts: dict[str, list[int]] = {}
        for at, block in self._starts:
            if at < self._seen and block.provider_name.startswith(TOOL_PREFIX):
                firsts.setdefault(block.provider_name, []).append(at)
        return firsts

    @cached_property
    def definitions(self) -> list[tuple[int, Line]]:
        firsts = [(at, block) for at, block in self._starts if block.provider_name == TOOLS]
        return [
            (at + n, self.index.lines[at + n])
            for at, block in firsts
            for n in range(len(self.inputs.reader.pieces(block.text)))
        ]

    def holders(self, feature: Feature) -> list[int]:
        holders = self.index.holders(feature.forms)
        return holders[: bisect.bisect_left(holders, self._seen)]

    def match_at(self, at: int, held: frozenset[Feature] = frozenset(), rank: float = 0) -> Match:
        return Match(self.index.lines[at], at, self.voices.of(self.index.lines[at]), rank, held, self.index)

    def call_of(self, line: Line) -> int | None:
        return line.block.call if self._call is None or line.block.call is None else self._call

    def arguments_behind(self, block: Block) -> str:
        """Returns the arguments of the tool call that this is the result of."""
        if block.role != "tool" or block.call is None:
            return ""
        messages = self.record.calls[block.call].messages
        asked = (call for at in range(block.message - 1, -1, -1) for call in messages[at].tool_calls)
        return next(
            (arguments_text(each.arguments) for each in asked if is_answer_to(messages[block.message], each)), ""
        )

    def as_far_as(self, position: int) -> "Prompts":
        """Returns those of an earlier call, whose prompt is the start of this one's."""
        earlier, messages = copy.copy(self), len(self.record.calls[position].messages)
        earlier._seen = bisect.bisect_left(self.index.lines, messages, key=lambda line: line.block.message)
        earlier._call, earlier.positions = position, [position]
        vars(earlier).pop("results", None)
        return earlier


class Inputs:
    """One turn's prompts. An agent resends its history with every call, so calls share what is read."""

    def __init__(self, record: TurnRecord, reader: Reader) -> None:
        self.record, self.reader, self.voices = record, reader, Voices(record, reader)
        self._read: dict[tuple[int, ...], Prompts] = {}

    @cached_property
    def of_reply(self) -> Prompts:
        record, positions = self.record, calls_before_reply(self.record)
        if not record.calls:
            return Prompts(self, [], record.entries)
        reply = record.turn.response_text.strip()
        returned = [each for each in perhaps_returned(record) if each.output and each.output.text.strip() == reply]
        return Prompts(self, positions, self._run_by_vendor(positions) + returned) if returned else self.of(positions)

    def of(self, positions: list[int]) -> Prompts:
        """The latest call comes first."""
        calls = self.record.calls
        positions = [at for at in positions if at == positions[0] or not _continues(calls[positions[0]], calls[at])]
        if len(positions) != 1 or self._run_by_vendor(positions):
            return self._of_calls(positions)
        later = range(len(calls) - 1, positions[0], -1)
        longest = next((at for at in later if _continues(calls[at], calls[positions[0]])), None)
        if longest is None or self._run_by_vendor([longest]):
            return self._of_calls(positions)
        return self._of_calls([longest]).as_far_as(positions[0])

    def _of_calls(self, positions: list[int]) -> Prompts:
        if (key := tuple(positions)) not in self._read:
            self._read[key] = Prompts(self, positions, self._run_by_vendor(positions))
        return self._read[key]

    def _run_by_vendor(self, positions: Iterable[int]) -> list[Entry]:
        return run_within([self.record.calls[at] for at in positions], self.record.entries)


def _continues(longer: Call, call: Call) -> bool:
    is_alike = bool(call.messages) and longer.system == call.system and longer.tools is call.tools
    return is_alike and starts_with(longer.messages, call.messages)
