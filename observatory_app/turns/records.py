"""A whole turn in memory: what ingest builds, storage packs and analysis reads."""

import copy
import hashlib
import itertools
from collections import Counter
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from operator import attrgetter
from typing import Any, NamedTuple

from pydantic_core import to_json

from observatory_app.models import Turn
from observatory_app.models.turns import UNITS_A_DOLLAR
from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.chat import SECTION_ONLY, TOOL_PREFIX, TOOLS, Message, ToolCall, render_prompt, render_tools
from observatory_app.turns.shapes import CostSource, EnhancedData


class Section(NamedTuple):
    provider_name: str
    start: int
    end: int
    tokens: int


class Input(NamedTuple):
    """A text that the model was given, with its sections."""

    text: str
    sections: list[Section]
    is_system: bool


class Output(NamedTuple):
    text: str
    values: dict[str, Any]
    data: dict[str, Any]


@dataclass(slots=True)
class Entry:
    """The runs of one provider that gave the same output in one turn."""

    provider_name: str
    text_length: int = 0
    tokens: int = 0
    runs: int = 1
    duration_ms: float | None = None
    error: str | None = None
    reached_prompt: bool | None = None
    enhanced: EnhancedData | None = None
    # An entry without a timestamp of its own uses its turn's.
    timestamp: int | None = None
    # This is set when only some of the output's text was found in a prompt.
    partly_used: bool = False
    # This is set when its text is JSON that holds nothing.
    is_blank: bool = False
    # This is "tool" or "retriever" for an entry that is also a step of its turn.
    kind: str | None = None
    tool_call_id: str | None = None
    arguments: Any = None
    # This is None once the entry is pruned, and when only the outline was read.
    output: Output | None = None
    step_id: str | None = None
    parent_step_id: str | None = None
    agent: str | None = None
    started_at: int | None = None
    # This is set if it was not sent, but made from a tool's result among a call's messages.
    is_inferred: bool = False

    @property
    def is_step(self) -> bool:
        return bool(self.kind or self.tool_call_id)

    @property
    def is_empty(self) -> bool:
        return not self.error and (self.is_blank or not self.text_length)

    def copy(self) -> "Entry":
        """Copies ten times as fast as `dataclasses.replace`, which matters because every recorded entry is copied."""
        return Entry(*_ENTRY_FIELDS(self))


_ENTRY_FIELDS = attrgetter(*(each.name for each in fields(Entry)))

# Libraries write a few tokens for an empty answer, such as "null" or "(no content)".
_EMPTY_ANSWER_TOKENS = 4


@dataclass(slots=True)
class Call:
    """One request to a model, with its answer."""

    purpose: str = "other"
    purpose_inferred: bool = False
    model: str = ""
    duration_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    error: str | None = None
    # This is the estimate of its whole input, the system prompt included.
    prompt_tokens: int = 0
    sections: list[Section] = field(default_factory=list)
    system_sections: list[Section] = field(default_factory=list)
    timestamp: int | None = None
    model_type: str | None = None
    # Cached tokens, read or written, are part of the input tokens. Reasoning tokens are part of the output tokens.
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    # These are the rarer counts, such as audio tokens and searches, by their names in a `usage`.
    other_counts: dict[str, int] | None = None
    service_tier: str | None = None
    # This is what the sender says that the call cost, in US dollars.
    sent_cost: float | None = None
    # Beside a plain prompt, tool definitions are in no text that a section could point at, so this counts them.
    tools_tokens: int = 0
    response_tokens: int = 0
    # These are by the price of its model, in US dollars.
    input_cost: float | None = None
    output_cost: float | None = None
    # This is set if that price may not be the one that was charged.
    is_price_guessed: bool | None = None
    step_id: str | None = None
    parent_step_id: str | None = None
    agent: str | None = None

    system: str = ""
    # A chat call has messages in place of this.
    plain_prompt: str = ""
    response: str = ""
    messages: list[Message] = field(default_factory=list)
    tools: list[Any] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def started_at(self) -> int | None:
        return self.timestamp

    @property
    def prompt(self) -> str:
        """A chat call's prompt is rendered each time, because a long turn's prompts would fill the memory."""
        return render_prompt(self.messages, self.tools) if self.messages else self.plain_prompt

    @property
    def has_prompt(self) -> bool:
        return bool(self.messages or self.plain_prompt)

    @property
    def inputs(self) -> list[Input]:
        """The system prompt, if there is one, and the prompt."""
        system = [Input(self.system, self.system_sections, True)] if self.system or self.system_sections else []
        return [*system, Input(self.prompt, self.sections, False)]

    @property
    def tokens(self) -> int:
        """The input tokens as the model reported them, or else as estimated."""
        return self.input_tokens or self.prompt_tokens

    @property
    def tokens_out(self) -> int:
        return (self.output_tokens or 0) if self.is_output_reported else self.response_tokens

    @property
    def is_output_reported(self) -> bool:
        """Some senders write 0 for a count that they do not know, which the answer's text gives away."""
        return bool(self.output_tokens) or (self.output_tokens == 0 and self.response_tokens <= _EMPTY_ANSWER_TOKENS)

    @property
    def is_charged(self) -> bool:
        """Makers do not charge for a call that they refuse, and such a call reports no usage."""
        return not self.error or bool(self.input_tokens)

    @property
    def cost_usd(self) -> float | None:
        if self.sent_cost is not None or self.input_cost is None:
            return self.sent_cost
        return round(self.input_cost + (self.output_cost or 0), 12)

    @property
    def cost_units(self) -> int:
        return round((self.cost_usd or 0) * UNITS_A_DOLLAR)

    @property
    def cost_source(self) -> CostSource | None:
        if self.sent_cost is not None:
            return "sender"
        is_known = self.input_tokens and self.is_output_reported and not self.is_price_guessed
        return None if self.input_cost is None else "usage" if is_known else "estimate"

    @property
    def is_unpriced(self) -> bool:
        return self.is_charged and self.cost_usd is None

    @property
    def cost_of_input_token(self) -> float | None:
        """A sender's cost is split between input and output as the prices would split it, or else by tokens."""
        if (cost := self.cost_usd) is None or not self.tokens:
            return None
        given, written = (self.input_cost, self.output_cost or 0) if self.input_cost else (self.tokens, self.tokens_out)
        return cost * given / (given + written) / self.tokens

    def digest(self) -> int:
        """A hash of what was sent for it. Of its messages only the last is read, which keeps this quick."""
        place = (self.parent_step_id, self.agent, self.timestamp, self.duration_ms, self.model, self.error)
        given = (self.system, self.plain_prompt, len(self.messages), self.messages[-1:])
        answer = (self.response, self.tool_calls, self.input_tokens, self.output_tokens, self.sent_cost)
        return int.from_bytes(hashlib.blake2b(to_json([place, given, answer]), digest_size=7).digest())

    def estimate_input(self, prompt_tokens: int | None = None) -> None:
        """A caller that has the prompt's own estimate passes it, which saves rendering the prompt."""
        prompt_tokens = estimate_tokens(self.prompt) if prompt_tokens is None else prompt_tokens
        self.tools_tokens = 0 if self.messages else estimate_tokens(render_tools(self.tools))
        self.prompt_tokens = estimate_tokens(self.system) + prompt_tokens + self.tools_tokens

    def tokens_by_provider(self) -> Counter[str]:
        """The providers' estimates, scaled to the reported tokens if there are any."""
        tokens = Counter({TOOLS: self.tools_tokens} if self.tools_tokens else ())
        for section in itertools.chain(self.system_sections, self.sections):
            tokens[section.provider_name] += section.tokens
        # Each section's estimate is rounded up, so together they may exceed that of the whole.
        estimated = max(self.prompt_tokens, tokens.total())
        if not estimated or estimated == self.tokens:
            return tokens
        # Rounding the running sum keeps the parts adding up to the whole.
        sums = [0, *(total * self.tokens // estimated for total in itertools.accumulate(tokens.values()))]
        return Counter({name: sums[at + 1] - sums[at] for at, name in enumerate(tokens)})

    @property
    def template_tokens(self) -> int:
        """The part of the input that no provider wrote. In a chat call that is the question and the roles."""
        return self.tokens - self.tokens_by_provider().total()


@dataclass(slots=True)
class AgentRun:
    """An agent's work on one request. The steps that it took name it as their parent."""

    step_id: str | None = None
    parent_step_id: str | None = None
    agent: str | None = None
    started_at: int | None = None
    duration_ms: float | None = None
    question_text: str | None = None
    response_text: str | None = None
    error: str | None = None


class Damage(StrEnum):
    """The first of a turn's stored parts that cannot be read. Each is needed to read those after it."""

    OUTLINE = "outline"
    PROMPTS = "prompts"
    OUTPUTS = "outputs"

    @property
    def lost(self) -> str:
        return {
            Damage.OUTLINE: "its provider entries and model calls",
            Damage.PROMPTS: "its prompts and its providers' outputs",
            Damage.OUTPUTS: "its providers' outputs",
        }[self]


@dataclass(slots=True)
class TurnRecord:
    turn: Turn
    entries: list[Entry] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    damage: Damage | None = None
    agent_runs: list[AgentRun] = field(default_factory=list)

    def copy(self) -> "TurnRecord":
        """Returns a copy whose turn and entries can be changed. The calls are shared with the original."""
        return replace(self, turn=copy.copy(self.turn), entries=[entry.copy() for entry in self.entries])

    def has_steps_of(self, other: "TurnRecord") -> bool:
        return (self.entries, self.calls, self.agent_runs) == (other.entries, other.calls, other.agent_runs)

    def derive_columns(self) -> dict[str, object]:
        """Sets the turn's columns that follow from its metadata, entries and calls, and returns those that changed."""
        turn = self.turn
        columns = turn.indexed_metadata() | ({} if self.damage is Damage.OUTLINE else self._columns_of_outline())
        changed = {name: value for name, value in columns.items() if getattr(turn, name) != value}
        for name, value in changed.items():
            setattr(turn, name, value)
        return changed

    def _columns_of_outline(self) -> dict[str, object]:
        ran, models = (entry.provider_name for entry in self.entries), (call.model for call in self.calls)
        # A name with the prefix already says that it is a tool's.
        tools = (entry.provider_name for entry in self.entries if entry.kind == "tool")
        unmarked = (name for name in tools if not name.startswith(TOOL_PREFIX))
        return {
            "labels": self.turn.make_labels(ran, self.section_only_providers(), models, unmarked),
            "prompt_tokens": sum(call.tokens for call in self.calls),
            "cached_tokens": sum(call.cached_tokens or 0 for call in self.calls),
            "output_tokens": sum(call.tokens_out for call in self.calls),
            "cost": float(sum(call.cost_units for call in self.calls))
            if any(call.cost_source for call in self.calls)
            else None,
            "estimated_calls": sum(call.cost_source == "estimate" for call in self.calls),
            "unpriced_calls": sum(call.is_unpriced for call in self.calls),
        }

    def section_only_providers(self) -> list[str]:
        """The automatic providers that are in this turn's prompts, and have no entries."""
        present = {section.provider_name for call in self.calls for section in (*call.system_sections, *call.sections)}
        return [
            name
            for name in SECTION_ONLY
            if name in present or (name == TOOLS and any(c.tools_tokens for c in self.calls))
        ]

    @property
    def readable_calls(self) -> list[Call]:
        """Without their texts, the calls would look as if the model had been sent nothing."""
        return [] if self.damage is Damage.PROMPTS else self.calls

    @property
    def main_call(self) -> Call | None:
        """Returns the call that produced the reply, or the decision to give none."""
        if len(self.calls) == 1:
            return self.calls[0]
        last_by_purpose = {call.purpose: call for call in self.calls}
        return last_by_purpose.get("reply") or last_by_purpose.get("plan") or last_by_purpose.get("decide")

    def provider_texts(self) -> dict[str, str]:
        """Returns each provider's text in the main prompt or, if there is no main call, in its last output."""
        call = self.main_call
        if call is None:
            return {e.provider_name: e.output.text for e in self.entries if e.output and e.output.text}
        pieces: dict[str, list[str]] = {}
        for text, sections, _ in call.inputs:
            for name, start, end, _ in sections:
                pieces.setdefault(name, []).append(text[start:end])
        return {name: "\n".join(texts) for name, texts in pieces.items()}
