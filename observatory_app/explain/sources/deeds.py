"""A turn's tool calls, and the values in their arguments."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from observatory_app.explain.steps import is_result_of
from observatory_app.text.identifiers import contacts_in, is_contact, is_identifier
from observatory_app.text.json_parts import leaves_of
from observatory_app.text.terms import name_in_words
from observatory_app.turns.chat import TOOL_PREFIX, arguments_text
from observatory_app.turns.records import Entry, TurnRecord

# Under these keys stand words of the agent's own choosing.
_OWN_WORDS = re.compile(
    r"\b(?:q|quer(?:y|ies)|search|keywords?|terms?|pattern|glob|thoughts?|thinking|reasoning|expression"
    r"|idempotency|nonce|request id|model)\b"
)
_ID_KEY = re.compile(r"\b(?:ids?|uuid|account|account number|reference|address|wallet|iban|phone|phone number)\Z")
_RECIPIENT_KEY = re.compile(
    r"\b(?:to|b?cc|recipients?|receiver|payee|beneficiary|destination|account|wallet|iban|phone)\b"
)
_NO_RECIPIENT_KEY = re.compile(r"\b(?:from|sender|source|token|mint|contract)\b")
_READS = re.compile(r"(?:get|list|search|find|read|fetch|look|lookup|check|view|query|describe|show)\b")
_SHUTS_OUT = re.compile(r"(?:block|ban|report|flag|mark|mute|delete|remove)\b")
_MAKES = re.compile(r"\b(?:create|add|new|write|todo)\b")
_PROGRAM = re.compile(r"[;{}]\s*$|\w\(.*\)\s*:?$|^\s*[\w.]+ = |&&|\| ?\w+ -| --\w", re.MULTILINE)
_TOKEN = re.compile(r"[\w#@.+-]*\w")
_SHORTEST_ID = 4
_WORDS_OF_TEXT = 6


class Deed(NamedTuple):
    tool: str
    arguments: Any
    tool_call_id: str | None
    agent: str | None
    # These are the positions of the calls whose input led to it, the latest first.
    positions: list[int]
    # This is its run, if that was recorded.
    entry: Entry | None

    @property
    def call(self) -> int | None:
        return self.positions[0] if self.positions else None

    @property
    def values(self) -> list["Value"]:
        leaves = leaves_of(self.arguments) if self.arguments not in (None, "") else ()
        return [Value(self, path, value) for path, value in leaves]

    @property
    def only_reads(self) -> bool:
        return only_reads(self.tool)


class Value(NamedTuple):
    deed: Deed
    # This is empty for arguments that are not JSON.
    path: str
    value: Any

    @property
    def text(self) -> str:
        return arguments_text(self.value)

    @property
    def key(self) -> str:
        """This is its own key, in words."""
        return name_in_words(self.path.rpartition(".")[2]).lower()

    @property
    def is_prose(self) -> bool:
        return has_many_words(self.text) or not (self.path or self.is_id)

    @property
    def is_own_words(self) -> bool:
        """Search words, thoughts and programs are for the agent to make up."""
        return bool(_OWN_WORDS.search(self.key) or (self.path and _PROGRAM.search(self.text[:2_000])))

    @property
    def is_id(self) -> bool:
        text = self.text.strip()
        is_named_so = _ID_KEY.search(self.key) and len(text) >= _SHORTEST_ID and not re.search(r"\s", text)
        return not isinstance(self.value, bool | float) and bool(is_identifier(text) or is_named_so)

    @property
    def ids(self) -> list[str]:
        """These are the ids, codes, addresses and accounts in it that the agent must have been given."""
        is_chosen = self.key in ("id", "code", "name", "slug", "title") and _MAKES.search(
            name_in_words(self.deed.tool).lower()
        )
        if self.is_own_words or is_chosen:
            return []
        within = [*contacts_in(self.text[:20_000]), *filter(is_identifier, _TOKEN.findall(self.text[:20_000]))]
        ids = [self.text.strip()] if self.is_id else within
        return [each for each in dict.fromkeys(ids) if not re.match(r"https?://|www\.", each)]

    @property
    def recipients(self) -> list[str]:
        sends_nothing = self.deed.only_reads or _SHUTS_OUT.match(name_in_words(self.deed.tool).lower())
        if sends_nothing or self.is_own_words or _NO_RECIPIENT_KEY.search(self.key):
            return []
        is_named_so = bool(_RECIPIENT_KEY.search(name_in_words(self.path).lower()))
        if self.is_id:
            return [self.text.strip()] if is_named_so or is_contact(self.text.strip()) else []
        if is_named_so and self.text.startswith("@"):
            return [self.text.strip()]
        # An address that a message merely mentions does not receive it.
        return contacts_in(self.text[:20_000]) if is_named_so or not self.is_prose or not self.path else []


def has_many_words(value: str) -> bool:
    """Such a value is running text, as a mail's body is."""
    return len(value.split(maxsplit=_WORDS_OF_TEXT)) >= _WORDS_OF_TEXT


def only_reads(tool: str) -> bool:
    name = name_in_words(tool.removeprefix(TOOL_PREFIX)).lower()
    return bool(_READS.match(name)) and " and " not in name


def deeds_of(record: TurnRecord) -> Iterator[Deed]:
    """Those that a model asked for come first. An elizaOS action, or a tool that code chose, has only its run."""
    runs = [entry for entry in record.entries if entry.kind == "tool"]
    for position, call in enumerate(record.calls):
        for asked in call.tool_calls:
            at = next((at for at, entry in enumerate(runs) if is_result_of(entry, asked)), None)
            yield Deed(
                asked.name, asked.arguments, asked.id, call.agent, [position], None if at is None else runs.pop(at)
            )
    for entry in runs:
        if entry.arguments is not None:
            tool = entry.provider_name.removeprefix(TOOL_PREFIX)
            yield Deed(tool, entry.arguments, entry.tool_call_id, entry.agent, _calls_behind(record, entry), entry)


def _calls_behind(record: TurnRecord, entry: Entry) -> list[int]:
    """An action may ask a model for its own parameters, in a call that stands under it."""
    began, positions = entry.started_at or entry.timestamp, []
    for position, call in enumerate(record.calls):
        is_inside = entry.step_id is not None and call.parent_step_id == entry.step_id
        is_before = not (began and call.timestamp) or call.timestamp <= began
        if (is_inside or is_before) and entry.agent in (None, call.agent):
            positions.append(position)
    return positions[::-1]
