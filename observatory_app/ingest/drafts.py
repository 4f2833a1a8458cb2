"""A draft is a valid, masked turn that is not yet merged with what is stored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from observatory_app.text.masking import Masker
from observatory_app.turns.records import Call, Entry

# Tells the sender about a field, without refusing its turn.
Warn = Callable[[str, str], None]


@dataclass(slots=True)
class Draft:
    interaction_id: UUID
    agent_name: str
    status: str | None
    fields: dict[str, Any]  # only those that were sent, by their names on Turn
    entries: list[Entry] | None
    calls: list[Call] | None
    masker: Masker
    warn: Warn
    adds_entries: bool = False  # rather than replacing the list
