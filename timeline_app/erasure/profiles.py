"""What a user is called, what they said, and where and when. It is only ever held in memory."""

import html
import html.entities
import itertools
import json
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote
from uuid import UUID

from django.db.models import QuerySet

from observatory_app.models import Turn
from observatory_app.storage.paging import TURN_ORDER, in_chunks, oldest_first
from observatory_app.text.edits import ERASED
from timeline_app.erasure.names import handles_of, parts_of

# A quote is often cut short, and this much of a message's start is enough to know it by.
QUOTED_CHARS = 32
_ACCENTS = re.compile("[\u0300-\u036f]")
_NAMED_LETTERS = {code: f"&{name};" for code, name in html.entities.codepoint2name.items() if code > 127}


@dataclass
class Profile:
    entity_id: UUID
    # This is the text or number that the agent sent for them, if their id was made from one.
    own_id: str = ""
    names: set[str] = field(default_factory=set)
    # These lead from each word of a longer name to whether it is a first name.
    parts: dict[str, bool] = field(default_factory=dict)
    # These lead from a message, or a line of one, to the times of the first and the last turn in which they said it.
    messages: dict[str, tuple[int, int]] = field(default_factory=dict)
    # These lead from a room to the time of their first turn in it. Turns without a room count as one room.
    rooms: dict[UUID | None, int] = field(default_factory=dict)
    # These are the words, by kind, that an earlier erasure of them left.
    left_earlier: dict[Any, set[str]] = field(default_factory=dict)

    @classmethod
    def from_turns(cls, entity_id: UUID, turns: QuerySet[Turn]) -> "Profile":
        profile = cls(entity_id)
        said = turns.only("entity_name", "question_text", "room_id", "timestamp")
        for turn in itertools.chain.from_iterable(in_chunks(said, TURN_ORDER, size=500, ordering=oldest_first)):
            profile.add_name(turn.entity_name)
            profile.rooms.setdefault(turn.room_id, turn.timestamp)
            profile.add_message(turn.question_text, turn.timestamp)
        return profile

    @property
    def knows_name(self) -> bool:
        """Their turns say what they were called, even if that is nothing."""
        return bool(self.rooms or self.left_earlier.get("name"))

    def add_name(self, name: str, *, is_part: bool = False) -> None:
        if not (name := name.strip()) or name == ERASED:
            return
        if not is_part:
            self.names |= {name, *handles_of(name)}
        for at, part in enumerate([name] if is_part else parts_of(name)):
            self.parts[part] = at == 0 or self.parts.get(part, False)

    def add_message(self, message: str, timestamp: int) -> None:
        for part in with_lines(message):
            self.messages[part] = (self.messages.get(part, (timestamp,))[0], timestamp)


def with_lines(message: str) -> set[str]:
    """History may hold a message whole, or line by line."""
    return {message.strip(), *map(str.strip, message.splitlines())} - {""}


def spellings(phrase: str) -> set[str]:
    """Returns the phrase as it is, without accents, with either apostrophe, and as JSON, HTML and URLs write it."""
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", phrase)))
    typed = {phrase, plain, phrase.replace("'", "’"), phrase.replace("’", "'")}
    return {spelling for each in typed for spelling in _encodings(each)}


def _encodings(phrase: str) -> set[str]:
    forms = {phrase, unicodedata.normalize("NFC", phrase), unicodedata.normalize("NFD", phrase)}
    apostrophes = ("&#x27;", "&#39;", "&apos;")
    forms |= {html.escape(phrase, quote=False), *(html.escape(phrase).replace("&#x27;", each) for each in apostrophes)}
    forms |= {phrase.translate(_NAMED_LETTERS), phrase.encode("ascii", "xmlcharrefreplace").decode(), quote(phrase)}
    return forms | {json.dumps(phrase, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)}


def quoted_length(said: str, text: str, start: int) -> int:
    """Returns how many characters of what was said stand in the text from there."""
    if text.startswith(said, start):
        return len(said)
    pairs = list(zip(said, text[start : start + len(said)], strict=False))
    return next((at for at, (one, other) in enumerate(pairs) if one.lower() != other.lower()), len(pairs))
