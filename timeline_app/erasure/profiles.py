"""What a user is called, what they said, and where and when. It is only ever held in memory."""

import html
import itertools
import json
import unicodedata
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import QuerySet

from observatory_app.models import Turn
from observatory_app.storage.paging import TURN_ORDER, in_chunks, oldest_first


@dataclass
class Profile:
    entity_id: UUID
    names: set[str] = field(default_factory=set)
    # These lead from a message, or a line of one, to the times of the first and the last turn in which they said it.
    messages: dict[str, tuple[int, int]] = field(default_factory=dict)
    # These lead from a room to the time of their first turn in it. Turns without a room count as one room.
    rooms: dict[UUID | None, int] = field(default_factory=dict)

    @classmethod
    def from_turns(cls, entity_id: UUID, turns: QuerySet[Turn]) -> "Profile":
        profile = cls(entity_id)
        said = turns.only("entity_name", "question_text", "room_id", "timestamp")
        for turn in itertools.chain.from_iterable(in_chunks(said, TURN_ORDER, size=500, ordering=oldest_first)):
            profile.names |= {turn.entity_name.strip()} - {""}
            profile.rooms.setdefault(turn.room_id, turn.timestamp)
            profile.add_message(turn.question_text, turn.timestamp)
        return profile

    def add_message(self, message: str, timestamp: int) -> None:
        for part in with_lines(message):
            self.messages[part] = (self.messages.get(part, (timestamp,))[0], timestamp)


def with_lines(message: str) -> set[str]:
    """History may hold a message whole, or line by line."""
    return {message.strip(), *map(str.strip, message.splitlines())} - {""}


def spellings(phrase: str) -> set[str]:
    """Returns the phrase as it is, in both of Unicode's normal forms, and as JSON, HTML and XML write it."""
    forms = {phrase, unicodedata.normalize("NFC", phrase), unicodedata.normalize("NFD", phrase)}
    apostrophes = ("&#x27;", "&#39;", "&apos;")
    forms |= {html.escape(phrase, quote=False), *(html.escape(phrase).replace("&#x27;", each) for each in apostrophes)}
    return forms | {json.dumps(phrase, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)}
