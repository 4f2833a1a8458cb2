"""Tells who speaks in a line, which decides how much it counts as evidence."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property

from observatory_app.explain.sources.lines import ARGUMENTS, QUESTION, TEMPLATE, Block, Line
from observatory_app.explain.sources.pieces import Reader
from observatory_app.explain.sources.wordings import Wording
from observatory_app.text.json_parts import leaves_of
from observatory_app.turns.chat import HISTORY, TOOL_PREFIX, Message, question_position
from observatory_app.turns.records import TurnRecord

_HISTORY_NAME = re.compile(
    r"history|messages|conversation|transcript|timeline|interactions|action_state|chat_?log", re.IGNORECASE
)
_USER_LABELS = ("user", "human", "customer")
_AGENT_LABELS = ("assistant", "ai", "agent", "bot", "your reply", "your thinking")
# This is how elizaOS lists what an action said.
_ACTION_LABEL = re.compile(r"\w+ \((?:completed|failed)\)")
# A shorter text, such as "ok", is written by many without one having copied another.
_SHORTEST_COPY = 16


class Voice(IntEnum):
    """The best evidence comes first."""

    TOOL = 0
    # This is what the operator or a provider wrote.
    TEXT = 1
    USER = 2
    # This is a speaker who is neither this turn's user nor, as far as the prompt shows, the agent.
    OTHER = 3
    AGENT = 4
    # These are the arguments of the agent's own tool calls, which prove nothing.
    CALL = 5


def is_history(provider_name: str) -> bool:
    return bool(_HISTORY_NAME.search(provider_name))


class Voices:
    def __init__(self, record: TurnRecord, reader: Reader) -> None:
        self._record, self._reader = record, reader
        self._question = record.turn.question_text.strip()
        self._speakers: dict[Block, dict[int, Voice]] = {}
        self._writers: dict[Block, int | None] = {}

    def of(self, line: Line) -> Voice:
        block = line.block
        if block.role == ARGUMENTS:
            return Voice.CALL
        if block.role == "assistant" or self.writer_of(block) is not None:
            return Voice.AGENT
        if block.role == "tool" or block.provider_name.startswith(TOOL_PREFIX) or block.provider_name in self._steps:
            return Voice.TOOL
        if block.role == "user":
            return self._in_users_message(line)
        if block not in self._speakers:
            self._speakers[block] = dict(self._by_labels(block))
        return self._speakers[block].get(line.piece.start, Voice.TEXT)

    def is_question(self, line: Line) -> bool:
        """Says whether it is the message that this turn answers, or a part of that."""
        may_be = line.block.role in ("", "user") and self.of(line) is Voice.USER
        return may_be and (line.provider_name == QUESTION or self._repeats_question(line.wording))

    def is_conversation(self, block: Block) -> bool:
        """The examples in a character's description have speakers too, but neither this user nor their question."""
        if block.role in ("user", "assistant") or is_history(block.provider_name):
            return True
        labelled = (piece.wording for piece in self._reader.pieces(block.text) if piece.wording.label)
        return any(each.label == self._user_name or self._repeats_question(each) for each in labelled)

    def speaker_of(self, line: Line) -> str:
        """A message may go on over several lines, and only its first names the speaker."""
        above = (piece.opening for piece in self._reader.pieces(line.block.text) if piece.start <= line.piece.start)
        named = [each for each in above if each.speaker]
        return ([each for each in named if each.is_stamped] or named)[-1].speaker if named else "someone"

    def message_of(self, block: Block) -> Message | None:
        return (
            None if block.call is None or block.message < 0 else self._record.calls[block.call].messages[block.message]
        )

    def writer_of(self, block: Block) -> int | None:
        """Returns the earlier call of this turn that wrote it: as an answer, or as the task for a sub-agent."""
        if block not in self._writers:
            text = block.text.strip()
            may_be = block.role in ("user", "assistant", "tool") and text != self._question
            writers = (at for at, written in self._written(block) if written == text or _is_copy(written, text))
            self._writers[block] = next(writers, None) if may_be else None
        return self._writers[block]

    @cached_property
    def agent_name(self) -> str:
        """A name such as "Juniper (test)" is Juniper in a conversation."""
        turn = self._record.turn
        return turn.agent.name.partition(" (")[0].lower() if turn.agent_id else ""

    def _written(self, block: Block) -> Iterator[tuple[int, str]]:
        """A user's message can only be a task that another agent's call gave, and a result only another's answer."""
        calls = self._record.calls
        last = len(calls) if block.call is None else block.call
        own = calls[last] if last < len(calls) else None
        for at, call in enumerate(calls[:last]):
            is_own_thread = own is not None and call.messages[:1] == own.messages[:1] and call.system == own.system
            if block.role == "assistant" or not is_own_thread:
                yield at, call.response.strip()
            if block.role == "user" and not is_own_thread:
                leaves = (value for asked in call.tool_calls for _, value in leaves_of(asked.arguments))
                yield from ((at, value.strip()) for value in leaves if isinstance(value, str))

    def _in_users_message(self, line: Line) -> Voice:
        if line.provider_name == QUESTION:
            # An application may wrap the question in a template of its own.
            is_wrapping = (
                self._question and self._question in line.block.text and not self._repeats_question(line.wording)
            )
            is_said = line.wording.words in self._question or self._question in line.wording.words
            return Voice.TEXT if is_wrapping and not is_said else Voice.USER
        messages = self._record.calls[line.block.call or 0].messages
        name, asker = messages[line.block.message].name, messages[question_position(messages)].name
        return Voice.OTHER if name and asker and name != asker else Voice.USER

    def _by_labels(self, block: Block) -> Iterator[tuple[int, Voice]]:
        pieces = self._reader.pieces(block.text)
        own_labels = {piece.wording.label for piece in pieces if self._repeats_question(piece.wording)} - {""}
        is_conversation, voice, was_stamped = self.is_conversation(block), Voice.TEXT, False
        for start, wording, opening in pieces:
            # Where messages have a time or an id, a line without is part of the one before, whatever name it bears.
            if (
                voice is Voice.OTHER
                and was_stamped
                and not (opening.is_stamped or wording.text.startswith(("#", "<", "(")))
            ):
                yield start, voice
                continue
            was_stamped = opening.is_stamped
            if opening.label and (known := self._labelled(opening.label, own_labels)):
                voice = known
            elif opening.label and is_conversation and len(opening.label.split()) <= 3:
                voice = Voice.OTHER
            elif block.provider_name in (TEMPLATE, HISTORY) and self._repeats_question(wording):
                voice = Voice.USER
            # A message may go on over several lines, up to the next heading.
            elif not is_history(block.provider_name) or wording.text.startswith(("#", "<")):
                voice = Voice.TEXT
            yield start, voice

    def _labelled(self, label: str, own_labels: set[str]) -> Voice | None:
        name = self.agent_name
        if label in _AGENT_LABELS or (name and (label == name or label.startswith(f"{name}'s"))):
            return Voice.AGENT
        if _ACTION_LABEL.fullmatch(label):
            return Voice.AGENT if label.startswith("reply ") else None
        return Voice.USER if label in _USER_LABELS or label == self._user_name or label in own_labels else None

    def _repeats_question(self, wording: Wording) -> bool:
        said = wording.said
        return bool(said) and (said == self._question or (len(said) >= _SHORTEST_COPY and said in self._question))

    @cached_property
    def _user_name(self) -> str:
        return self._record.turn.entity_name.lower()

    @cached_property
    def _steps(self) -> set[str]:
        return {entry.provider_name for entry in self._record.entries if entry.is_step}


def _is_copy(written: str, text: str) -> bool:
    """A framework may put a few words of its own around it."""
    return len(written) >= _SHORTEST_COPY and len(text) < len(written) + 1_000 and written in text
