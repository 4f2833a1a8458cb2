"""A draft is a valid, masked turn that is not yet merged with what is stored."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from observatory_app.text.masking import Masker
from observatory_app.turns.records import Call, Entry

# A Warn takes a field's name and a message, and tells the sender about a problem without refusing the turn.
Warn = Callable[[str, str], None]


@dataclass(slots=True)
class Draft:
    interaction_id: UUID
    agent_name: str
    status: str | None
    # This holds only the fields that were sent, under their names on Turn.
    fields: dict[str, Any]
    entries: list[Entry] | None
    calls: list[Call] | None
    masker: Masker
    warn: Warn
    # When this is set, the entries are added to the stored ones instead of replacing them.
    adds_entries: bool = False
