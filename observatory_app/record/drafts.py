"""A draft is a valid, masked turn that is not yet merged with what is stored."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from observatory_app.text.masking import Masker
from observatory_app.turns.records import AgentRun, Call, Entry

# A Warn takes a field's name and a message, and tells the sender about a problem without refusing the turn.
Warn = Callable[[str, str], None]


@dataclass(slots=True)
class Draft:
    interaction_id: UUID
    agent_name: str
    status: str | None
    # This holds only the fields that were sent, under their names on Turn.
    fields: dict[str, Any]
    masker: Masker
    warn: Warn
    # These follow from what was sent, and fill only the fields that are still empty afterwards.
    defaults: dict[str, str] = field(default_factory=dict)
    entries: list[Entry] | None = None
    calls: list[Call] | None = None
    agent_runs: list[AgentRun] | None = None
    # With this set, its entries are added to the stored ones instead of replacing them.
    adds_entries: bool = False
    # With this set, all its steps are added to the stored ones. See parts.py.
    is_part: bool = False
    # With this set, it was made from all that is known of its turn, and applies whatever the stored turn says.
    is_assembled: bool = False
    # Once it is recorded, this is the id of its turn, which differs from its own if that was taken.
    stored_as: UUID | None = None
    # These are as they were sent, and are saved once the turn is.
    scores: object = None
    room_scores: object = None
    is_only_scores: bool = False
    # This is as an export has it, and only an import sets it.
    pin: object = None
