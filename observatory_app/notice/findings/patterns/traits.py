"""The things that a turn or a conversation can have, and so have in common with others."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple, get_args

from observatory_app.explain.sources.voices import is_history
from observatory_app.models.flags import Flag
from observatory_app.models.turns import metadata_label
from observatory_app.notice.findings.parts import is_question, sentences_of, texts_by_provider
from observatory_app.record.flags import PASSIVE_ACTIONS
from observatory_app.turns.chat import TOOL_PREFIX
from observatory_app.turns.records import TurnRecord

# Of traits that pick the same conversations, the one whose kind comes first is named.
TraitKind = Literal["tool", "error", "repeat", "agent", "model", "flag", "metadata", "line"]
TRAIT_KINDS: tuple[TraitKind, ...] = get_args(TraitKind)
ANY_TOOL = "any tool"
_LEAST_CHARS, _ERROR_CHARS = 8, 200
_WITH_FIGURE = re.compile(r"[\w-]*\d(?:[\w.,:/-]*\w)?")


class Trait(NamedTuple):
    kind: TraitKind
    name: str
    # This is the provider or the tool that a line or an error is of.
    provider_name: str = ""

    @property
    def metadata_key(self) -> str:
        return self.name.partition("=")[0] if self.kind == "metadata" else ""


def traits_in(records: Sequence[TurnRecord]) -> dict[Trait, TurnRecord]:
    """Returns each with the first turn that shows it. It needs only their outlines, and so leaves out the lines."""
    found: dict[Trait, TurnRecord] = {}
    calls = Counter[tuple[str, str]]()
    for record in records:
        for trait in (*_of_turn(record), *_repeats(record, calls)):
            found.setdefault(trait, record)
    return found


class Lines:
    """Most of a prompt recurs in the next, so this remembers the texts that it has cut into sentences."""

    def __init__(self) -> None:
        self._of_line, self._of_text = cache(self._cut_line), cache(self._cut_text)

    def of(self, record: TurnRecord) -> Iterator[Trait]:
        for name, text in dict.fromkeys(item for call in record.calls for item in texts_by_provider(call).items()):
            lines = [] if is_history(name) else self._of_text(name, text)
            yield from lines if name else (each for each in lines if not is_question(each.name, record))

    def _cut_text(self, provider_name: str, text: str) -> list[Trait]:
        return [each for line in text.split("\n") for each in self._of_line(provider_name, line)]

    @staticmethod
    def _cut_line(provider_name: str, line: str) -> list[Trait]:
        return [Trait("line", each, provider_name) for each in sentences_of(line) if len(each) >= _LEAST_CHARS]


def _of_turn(record: TurnRecord) -> Iterator[Trait]:
    turn = record.turn
    tools = [each.provider_name.removeprefix(TOOL_PREFIX) for each in record.entries if each.kind == "tool"]
    actions = (name for name in (*turn.actions, *turn.executed_actions) if name.upper() not in PASSIVE_ACTIONS)
    yield from (Trait("tool", name) for name in (*tools, *actions))
    yield from (Trait("error", _wording(each.error), each.provider_name) for each in record.entries if each.error)
    yield from (Trait("error", _wording(error)) for error in (turn.error, *(c.error for c in record.calls)) if error)
    agents = (each.agent for steps in (record.agent_runs, record.calls, record.entries) for each in steps)
    yield from (Trait("agent", name) for name in agents if name)
    yield from (Trait("model", call.model) for call in record.calls if call.model)
    # A bad score is the outcome itself.
    yield from (Trait("flag", label) for label in turn.flag_labels if label != Flag.BAD_SCORE.label)
    yield from (Trait("metadata", metadata_label(key, value)) for key, value in turn.metadata.items())


def _repeats(record: TurnRecord, calls: Counter[tuple[str, str]]) -> Iterator[Trait]:
    for entry in record.entries:
        if entry.kind == "tool" and entry.arguments is not None:
            call = entry.provider_name, json.dumps(entry.arguments, sort_keys=True)
            calls[call] += entry.runs
            if calls[call] > 1:
                yield from (Trait("repeat", name) for name in (call[0].removeprefix(TOOL_PREFIX), ANY_TOOL))


def _wording(error: str) -> str:
    return " ".join(_WITH_FIGURE.sub("#", error[:_ERROR_CHARS]).split())
