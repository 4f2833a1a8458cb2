"""What the turns so far show about a user's names and messages: which of them are also somebody else's."""

from collections import defaultdict
from collections.abc import Iterator
from uuid import UUID

import re2

from observatory_app.models import Agent, Turn
from observatory_app.text.folding import fold
from observatory_app.text.patterns import Phrases, Span, is_whole_word, linear_pattern
from timeline_app.erasure.lines import IdReader, Surroundings, block_id
from timeline_app.erasure.profiles import Profile, spellings, with_lines

# These speakers' labels say nothing of who spoke.
UNKNOWN_SPEAKER = "unknown"
NAMELESS_SPEAKERS = frozenset(("", UNKNOWN_SPEAKER, "user", "human", "customer", "anonymous"))
_EVERYDAY_WORDS = frozenset(
    ("will", "may", "can", "an", "a", "i", "do", "so", "he", "me", "my", "be", "to", "in", "no")
)
_FEWEST_SETTING_WORDS = 2


class Evidence:
    """Show it an agent's turns in order of time, the user's own included."""

    def __init__(self, profile: Profile, agent: Agent, *, all_rooms: bool) -> None:
        self.profile, self._all_rooms = profile, all_rooms
        self.id_reader = IdReader(profile.entity_id)
        names = sorted({spelling for name in profile.names for spelling in spellings(name)})
        self._names = linear_pattern("(?i)" + "|".join(map(re2.escape, names)), longest_match=True) if names else None
        self._messages = {spelling: message for message in profile.messages for spelling in spellings(message)}
        self._phrases = Phrases(self._messages)
        self._agent_name = agent.name
        self._namesakes: defaultdict[UUID | None, set[str]] = defaultdict(set)
        # These are the settings in which a name first stood where the user could not be meant, and where they could.
        self._settings: dict[tuple[str, ...], bool] = {}
        self.is_everyday_word = any(name.casefold() in _EVERYDAY_WORDS for name in profile.names)
        # These messages were already in a turn before the user said them.
        self.borrowed: set[str] = set()
        # This leads from a message to the other users who said it, and to when each last did.
        self.also_said: defaultdict[str, dict[UUID | None, int]] = defaultdict(dict)

    def names_in(self, text: str) -> Iterator[Span]:
        spans = (found.span() for found in self._names.finditer(text)) if self._names else ()
        return (span for span in spans if is_whole_word(text, span))

    def messages_in(self, text: str) -> Iterator[tuple[str, Span]]:
        spans = (span for span in self._phrases.spans(text) if is_whole_word(text, span))
        return ((self._messages[text[start:end]], (start, end)) for start, end in spans)

    def was_present(self, turn: Turn) -> bool:
        """Says whether the user had spoken in this turn's room by the time that it ended."""
        return self._all_rooms or self.profile.rooms.get(turn.room_id, float("inf")) <= ended_at(turn)

    def is_shared_name(self, name: str, room_id: UUID | None) -> bool:
        folded = fold(name)
        is_number = folded.isdigit() and len(folded) < 6
        return is_number or folded in NAMELESS_SPEAKERS or folded in self._namesakes[room_id]

    def is_foreign_setting(self, line: Surroundings) -> bool:
        return self._settings.get(line.setting, False)

    def observe(self, turn: Turn, text: str, *, in_reach: bool) -> None:
        """`text` is all of the turn's texts, each on lines of its own."""
        is_own = turn.entity_id == self.profile.entity_id
        for other in (self._agent_name, "" if is_own else turn.entity_name):
            self._namesakes[turn.room_id].update(fold(other[start:end]) for start, end in self.names_in(other))
        if not is_own:
            for message in self._said_in(turn, in_reach=in_reach):
                self.also_said[message][turn.entity_id] = turn.timestamp
        for span in self.names_in(text):
            if len(setting := Surroundings.around(text, span).setting) > _FEWEST_SETTING_WORDS:
                self._settings.setdefault(setting, not in_reach)
            is_plain_word = text[slice(*span)].islower() and text[span[0] - 1 : span[0]] != "@"
            self.is_everyday_word |= is_plain_word and not in_reach and not self._has_come(turn)
        for message, span in self.messages_in(text):
            # A turn that was still running when the user spoke may already have their line in its history.
            is_earlier = ended_at(turn) < self.profile.messages[message][0]
            if is_earlier and message not in self.borrowed and not self._may_be_theirs(text, span):
                self.borrowed.add(message)

    def _said_in(self, turn: Turn, *, in_reach: bool) -> set[str]:
        """In the user's own room, a question that merely holds one of their messages may be quoting it."""
        if in_reach:
            return with_lines(turn.question_text) & self.profile.messages.keys()
        return {message for message, _ in self.messages_in(turn.question_text)}

    def _has_come(self, turn: Turn) -> bool:
        return min(self.profile.rooms.values(), default=0) <= ended_at(turn)

    def _may_be_theirs(self, text: str, span: Span) -> bool:
        speaker = Surroundings.around(text, span).speaker
        is_named = speaker == UNKNOWN_SPEAKER or any(speaker == name.casefold() for name in self.profile.names)
        return is_named or block_id(text, span[0]) == str(self.profile.entity_id)


def ended_at(turn: Turn) -> float:
    return turn.timestamp + (turn.duration_ms or 0)
