"""A whole turn in memory: what ingest builds, storage packs and analysis reads."""

import copy
from collections import Counter
from dataclasses import dataclass, field, fields
from enum import StrEnum
from operator import attrgetter
from typing import Any, NamedTuple

from observatory_app.models import Turn
from observatory_app.turns.shapes import EnhancedData


class Section(NamedTuple):
    provider_name: str
    start: int
    end: int
    tokens: int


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
    # This is None once the entry is pruned, and when only the outline was read.
    output: Output | None = None

    def copy(self) -> "Entry":
        """Copies ten times as fast as `dataclasses.replace`, which matters because every recorded entry is copied."""
        return Entry(*_ENTRY_FIELDS(self))


_ENTRY_FIELDS = attrgetter(*(each.name for each in fields(Entry)))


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
    prompt_tokens: int = 0
    sections: list[Section] = field(default_factory=list)
    system: str = ""
    prompt: str = ""
    response: str = ""

    def tokens_by_provider(self) -> Counter[str]:
        tokens: Counter[str] = Counter()
        for section in self.sections:
            tokens[section.provider_name] += section.tokens
        return tokens

    @property
    def template_tokens(self) -> int:
        """Returns the tokens in the part of the prompt that no provider wrote."""
        return max(self.prompt_tokens - sum(section.tokens for section in self.sections), 0)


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

    def copy(self) -> "TurnRecord":
        """Returns a copy whose turn and entries can be changed. The calls are shared with the original."""
        return TurnRecord(copy.copy(self.turn), [entry.copy() for entry in self.entries], self.calls, self.damage)

    def derive_columns(self) -> dict[str, object]:
        """Sets the turn's columns that follow from its entries and calls, and returns those that changed."""
        if self.damage is Damage.OUTLINE:
            return {}
        turn = self.turn
        columns = {
            "labels": turn.make_labels(entry.provider_name for entry in self.entries),
            "prompt_tokens": sum(call.prompt_tokens for call in self.calls),
        }
        changed = {name: value for name, value in columns.items() if getattr(turn, name) != value}
        for name, value in changed.items():
            setattr(turn, name, value)
        return changed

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
        for name, start, end, _ in call.sections:
            pieces.setdefault(name, []).append(call.prompt[start:end])
        return {name: "\n".join(texts) for name, texts in pieces.items()}
