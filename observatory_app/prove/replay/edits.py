"""The kinds of edit that a replay can make to a recorded call."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from observatory_app.text import limits
from observatory_app.text.cutting import clip
from observatory_app.text.edits import Edit
from observatory_app.text.json_parts import spellings
from observatory_app.text.terms import FILLER, terms_in
from observatory_app.turns.call_edits import edit_calls
from observatory_app.turns.chat import SYSTEM, TOOLS, is_automatic, render_chat
from observatory_app.turns.checks import Text, Words
from observatory_app.turns.records import Call, Section, TurnRecord

_QUOTED_CHARS = 60
# One agent's system prompts differ from call to call by a time or a name. Two agents' share few of their words.
_SAME_PROMPT = 0.6
# A rewritten prompt still has this share of its words in common with the old one.
_EARLIER_VERSION = 0.3

Name = Annotated[Words, Field(max_length=limits.NAME_CHARS)]


class Replacement(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")

    old: Words
    new: Text

    @property
    def title(self) -> str:
        """Leaves out the words with which both texts begin, which could otherwise be all that there is room for."""
        if not self.new.strip():
            return f"without {quoted(self.old)}"
        old, new = self.old.split(), self.new.split()
        while len(old) > 1 and len(new) > 1 and old[0] == new[0]:
            old, new = old[1:], new[1:]
        return f"with {quoted(' '.join(new))} for {quoted(' '.join(old))}"

    def patterns(self) -> dict[str, str]:
        """Maps each spelling of the old text to the new one. A tool's result often holds it as escaped JSON."""
        # A form sends every line break as CRLF, so it cannot tell which kind the prompt has.
        breaks, found = (r"\r?\n", r"(?:\\r)?\\n", r"(?:\\r)?\\n"), dict[str, str]()
        for line_break, new, *lines in zip(breaks, *map(spellings, (self.new, *self.old.split("\n"))), strict=True):
            found.setdefault(line_break.join(map(re.escape, lines)), new)
        return found


def _has_lines(provider: str) -> str:
    if provider == TOOLS:
        raise ValueError("TOOLS has no lines to add to. Replace a part of a tool's description instead")
    return provider


class Addition(BaseModel):
    model_config = ConfigDict(defer_build=True, extra="forbid")

    provider: Annotated[Name, AfterValidator(_has_lines)] = Field(SYSTEM, description="One that it has, or a new one")
    text: Words

    @property
    def title(self) -> str:
        return f"with {quoted(self.text)} added to {self.provider}"

    def made_to(self, call: Call, record: TurnRecord, *, is_agents_own: bool) -> Call:
        """A provider that the turn has gets the text after its own. A new one goes where the others stand."""
        if self.provider == SYSTEM:
            return self._to_system_prompt(call) if is_agents_own else call
        if _is_known(self.provider, record):
            return self._after_last(call, [self.provider], "\n")
        if named := [each.provider_name for each in call.sections if not is_automatic(each.provider_name)]:
            return self._after_last(call, named[:1], "\n\n")
        return self._to_system_prompt(call) if is_agents_own else call

    def _to_system_prompt(self, call: Call) -> Call:
        old = system_prompt_of(call)
        return _inserted(call, old, len(old), f"\n{self.text}") if old else replace(call, system=self.text)

    def _after_last(self, call: Call, names: Sequence[str], gap: str) -> Call:
        def end_among(sections: list[Section]) -> int | None:
            return max((each.end for each in sections if each.provider_name in names), default=None)

        if (end := end_among(call.sections)) is not None:
            return _inserted(call, *_text_at(call, end), gap + self.text)
        if (end := end_among(call.system_sections)) is not None:
            return _inserted(call, call.system, end, gap + self.text)
        return call


def system_prompt_of(call: Call) -> str:
    return call.system or next((each.text for each in call.messages if each.role == "system"), "")


def with_system_prompt(call: Call, new: str) -> Call:
    if not (old := system_prompt_of(call)):
        return replace(call, system=new)
    return edit_calls([call], lambda text: [Edit(0, len(old), new)] if text == old else [])[0]


def calls_of_one_prompt(record: TurnRecord, like: str = "") -> set[int]:
    """Returns the positions of the calls that share one system prompt, since a sub-agent has to keep its own.

    It is the prompt that `like` is a version of, or else the main call's.
    """
    calls, wanted = record.calls, _words(like)
    words = {text: _words(text) for text in {system_prompt_of(call) for call in calls}}

    def nearness(call: Call) -> tuple[float, bool]:
        share = _share_in_common(wanted, words[system_prompt_of(call)]) if wanted else 0
        return share if share >= _EARLIER_VERSION else 0, call is main

    main = record.main_call
    if (chosen := max(calls, key=nearness, default=None)) is None:
        return set()
    its_words = words[system_prompt_of(chosen)]
    return {
        at
        for at, call in enumerate(calls)
        if call.agent == chosen.agent and _share_in_common(its_words, words[system_prompt_of(call)]) >= _SAME_PROMPT
    }


def quoted(text: str) -> str:
    return f"“{clip(text, _QUOTED_CHARS)}”"


def _is_known(provider: str, record: TurnRecord) -> bool:
    """A tool that this turn did not call is no new provider."""
    sections = (each for call in record.calls for each in (*call.sections, *call.system_sections))
    return is_automatic(provider) or any(each.provider_name == provider for each in sections)


def _text_at(call: Call, offset: int) -> tuple[str, int]:
    """Leads from a place in the prompt to the text that holds it, and the place in that."""
    if not call.messages:
        return call.plain_prompt, offset
    parts = [part for part in render_chat(call.messages, call.tools)[1] if part.kind == "text"]
    part = next((each for each in reversed(parts) if each.start <= offset), parts[0])
    return call.messages[part.message].text, max(min(offset, part.end) - part.start, 0)


def _inserted(call: Call, holder: str, at: int, added: str) -> Call:
    return edit_calls([call], lambda text: [Edit(at, at, added)] if text and text == holder else [])[0]


def _words(text: str) -> set[str]:
    return set(terms_in(text)) - FILLER


def _share_in_common(one: set[str], other: set[str]) -> float:
    return len(one & other) / len(one | other) if one or other else 1
