"""Finds the turns that got a text: those whose prompts held it, and those whose reply drew on it."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from observatory_app.explain.sources.prompts import read_for_tracing
from observatory_app.explain.sources.sought import Sought
from observatory_app.models import Agent, ReachedUser, Turn
from observatory_app.models.turns import has_metadata
from observatory_app.storage.paging import TURN_ORDER, Position, in_chunks
from observatory_app.storage.reads import with_prompts
from observatory_app.text.folding import fold

LONGEST_TEXT = 2_000
TURNS_PER_PART = 2_000


@dataclass
class Part:
    """What was found in a stretch of turns."""

    users: dict[UUID | None, ReachedUser] = field(default_factory=dict)
    read: int = 0
    unreadable: int = 0
    # This is where to go on, and None once the oldest turn has been read.
    position: Position | None = None

    def total(self, counter: str) -> int:
        return sum(getattr(user, counter) for user in self.users.values())

    @property
    def named_users(self) -> list[ReachedUser]:
        named = (user for user in self.users.values() if user.entity_id)
        return sorted(named, key=lambda user: (-user.acted, -user.repeated, -user.turns))

    @property
    def first_seen(self) -> int | None:
        return min((user.first_seen for user in self.users.values()), default=None)

    @property
    def last_seen(self) -> int | None:
        return max((user.last_seen for user in self.users.values()), default=None)


def checked_text(text: str) -> str:
    if not fold(text).strip() or len(text) > LONGEST_TEXT:
        raise ValueError(f"must be a piece of a prompt, of 1 to {LONGEST_TEXT:,} characters")
    return text.strip()


def read_part(
    agent: Agent, text: str, *, after: Position | None = None, seconds: float, metadata: Sequence[str] = ()
) -> Part:
    """Reads turns, newest first, until it has read `TURNS_PER_PART` or the time is up."""
    part, sought, deadline = Part(), Sought(text), time.monotonic() + seconds
    turns = with_prompts(Turn.objects.filter(has_metadata(metadata), agent=agent).select_related("agent"))
    for turn in itertools.chain.from_iterable(in_chunks(turns, TURN_ORDER, size=100, after=after)):
        if part.read == TURNS_PER_PART or (part.read and time.monotonic() > deadline):
            return part
        record = read_for_tracing(turn)
        part.read, part.position = part.read + 1, (turn.timestamp, turn.pk)
        part.unreadable += bool(record.damage)
        found = sought.in_turn(record)
        if found and (later := part.users.setdefault(turn.entity_id, found)) is not found:
            later.add_earlier(found)
    part.position = None
    return part
