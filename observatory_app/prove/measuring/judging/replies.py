"""A reply as it is compared: its words, and what the model chose to do."""

import json
import re
from typing import NamedTuple

from observatory_app.explain.sources.deeds import has_many_words
from observatory_app.prove.llm.writing import FAULTS, Written
from observatory_app.prove.measuring.responses import Target, action_params, chosen_actions, extract, readable
from observatory_app.text.json_parts import leaves_of
from observatory_app.turns.chat import arguments_text
from observatory_app.turns.records import Call

_PARAM = re.compile(r"<([\w-]+)>([^<]*)</\1>")


class ToolUse(NamedTuple):
    tool: str
    # These are its plain values as text, by their paths.
    values: dict[str, str]


class Reply(NamedTuple):
    text: str = ""
    # These are its tool calls, sorted, with their arguments in one spelling.
    tool_calls: tuple[str, ...] = ()
    # These are elizaOS's actions, or None if the response has no such field.
    actions: tuple[str, ...] | None = None
    fault: str = ""
    is_cut: bool = False
    params: tuple[str, ...] = ()

    @classmethod
    def recorded(cls, call: Call, target: Target) -> "Reply":
        calls = (_spelled(each.name, arguments_text(each.arguments)) for each in call.tool_calls)
        actions, params = chosen_actions(call.response), action_params(call.response)
        return cls(readable(target), tuple(sorted(calls)), actions, params=params)

    @classmethod
    def written(cls, written: Written, like: Target) -> "Reply":
        calls = tuple(sorted(_spelled(*each) for each in written.tool_calls))
        actions, params = chosen_actions(written.text), action_params(written.text)
        return cls(extract(written.text, like), calls, actions, written.fault, written.is_cut, params)

    @property
    def said(self) -> str:
        return "\n".join(filter(None, [self.text, *self.tool_calls]))

    @property
    def said_and_done(self) -> str:
        actions = (each for each in self.actions or () if each != "REPLY")
        # As `key: value`, a check can name one argument, whatever its quotes and its place in a list.
        values = (key_and_value(path, value) for use in self.tool_uses for path, value in use.values.items())
        return "\n".join([self.said, *actions, *self.params, *values])

    @property
    def tool_uses(self) -> list[ToolUse]:
        """An elizaOS action other than a reply is one too."""
        uses = [ToolUse(name, _values(rest[:-1])) for name, _, rest in (e.partition("(") for e in self.tool_calls)]
        if actions := [each for each in self.actions or () if each != "REPLY"]:
            given = {key: value.strip() for key, value in _PARAM.findall("".join(self.params))}
            uses.append(ToolUse(", ".join(actions), given))
        return uses

    def with_prose_as_text(self) -> "Reply":
        """Moves running text out of its tool calls, so that it is compared as a reply's words are."""
        if not self.tool_calls:
            return self
        prose, calls = [], []
        for use in self.tool_uses[: len(self.tool_calls)]:
            long = {path for path, value in use.values.items() if has_many_words(value)}
            prose += [use.values[path] for path in sorted(long)]
            calls.append(repr([use.tool, {path: path in long or value for path, value in use.values.items()}]))
        return self._replace(text="\n".join(filter(None, [self.text, *prose])), tool_calls=tuple(sorted(calls)))

    @property
    def shown(self) -> str:
        if self.fault:
            return f"[No reply: {FAULTS[self.fault]}.]"
        is_plain = self.actions in (None, ("REPLY",), (self.text.upper(),))
        actions = "" if is_plain else f"\n[Actions: {', '.join(self.actions or ()) or 'none'}]"
        return self.said + " […]" * self.is_cut + actions + "".join(f"\n{each}" for each in self.params)

    def acts_like(self, other: "Reply") -> bool:
        is_unknown = self.actions is None or other.actions is None
        chose_alike = is_unknown or (self.actions, self.params) == (other.actions, other.params)
        return chose_alike and self.tool_calls == other.tool_calls


def key_and_value(path: str, value: str) -> str:
    return f"{path.rpartition('.')[2].partition('[')[0]}: {value}"


def _values(arguments: str) -> dict[str, str]:
    try:
        return {path: arguments_text(value) for path, value in leaves_of(json.loads(arguments))}
    except (ValueError, RecursionError):
        return {"": arguments}


def _spelled(name: str, arguments: str) -> str:
    try:
        arguments = json.dumps(json.loads(arguments or "{}", parse_float=_number), sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        arguments = arguments.strip()
    return f"{name}({arguments})".encode(errors="replace").decode()


def _number(text: str) -> float:
    """A tool gets the same from 1.0 as from 1."""
    number = float(text)
    return int(number) if number.is_integer() else number
