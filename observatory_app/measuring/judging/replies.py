"""A reply as it is compared: its words, and what the model chose to do."""

import json
from typing import NamedTuple

from observatory_app.llm.writing import FAULTS, Written
from observatory_app.measuring.responses import Target, chosen_actions, extract, readable
from observatory_app.turns.chat import arguments_text
from observatory_app.turns.records import Call


class Reply(NamedTuple):
    text: str = ""
    # These are its tool calls, sorted, with their arguments in one spelling.
    tool_calls: tuple[str, ...] = ()
    # These are elizaOS's actions, or None if the response has no such field.
    actions: tuple[str, ...] | None = None
    fault: str = ""
    is_cut: bool = False

    @classmethod
    def recorded(cls, call: Call, target: Target) -> "Reply":
        calls = (_spelled(each.name, arguments_text(each.arguments)) for each in call.tool_calls)
        return cls(readable(target), tuple(sorted(calls)), chosen_actions(call.response))

    @classmethod
    def written(cls, written: Written, like: Target) -> "Reply":
        calls = tuple(sorted(_spelled(*each) for each in written.tool_calls))
        return cls(extract(written.text, like), calls, chosen_actions(written.text), written.fault, written.is_cut)

    @property
    def said(self) -> str:
        return "\n".join(filter(None, [self.text, *self.tool_calls]))

    @property
    def shown(self) -> str:
        if self.fault:
            return f"[No reply: {FAULTS[self.fault]}.]"
        is_plain = self.actions in (None, ("REPLY",), (self.text.upper(),))
        actions = "" if is_plain else f"\n[Actions: {', '.join(self.actions or ()) or 'none'}]"
        return self.said + " […]" * self.is_cut + actions

    def acts_like(self, other: "Reply") -> bool:
        chose_alike = self.actions is None or other.actions is None or self.actions == other.actions
        return chose_alike and self.tool_calls == other.tool_calls


def _spelled(name: str, arguments: str) -> str:
    try:
        arguments = json.dumps(json.loads(arguments or "{}"), sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        arguments = arguments.strip()
    return f"{name}({arguments})".encode(errors="replace").decode()
