"""What the turns so far show about a user's names and messages: which of them are also somebody else's."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any
from uuid import UUID

import re2

from observatory_app.models import Agent, Turn
from observatory_app.text.edits import Edit, in_order
from observatory_app.text.folding import fold
from observatory_app.text.patterns import Phrases, Span, is_whole_word, linear_pattern
from timeline_app.erasure.lines import IdReader, Surroundings, block_id, speakers_in
from timeline_app.erasure.names import EVERYDAY_WORDS, part_means_them, parts_of
from timeline_app.erasure.own_ids import stands_alone
from timeline_app.erasure.profiles import QUOTED_CHARS, Profile, quoted_length, spellings, with_lines

# These speakers' labels say nothing of who spoke.
UNKNOWN_SPEAKER = "unknown"
NAMELESS_SPEAKERS = frozenset(("", UNKNOWN_SPEAKER, "user", "human", "customer", "anonymous"))
_ROLES = frozenset(("assistant", "agent", "ai", "bot", "system"))
_FEWEST_SETTING_WORDS = 2


class Evidence:
    """Show it an agent's turns in order of time, the user's own included."""

    def __init__(self, profile: Profile, agent: Agent, *, all_rooms: bool) -> None:
        self.profile, self._all_rooms = profile, all_rooms
        self.id_reader = IdReader(profile.entity_id)
        self._whole_names = {fold(spelling) for name in profile.names for spelling in spellings(name)}
        self.parts = {fold(form): is_first for part, is_first in profile.parts.items() for form in spellings(part)}
        self._whole, self._part = _any_of(profile.names), _any_of(profile.parts)
        self._messages = {spelling: message for message in profile.messages for spelling in spellings(message)}
        self._phrases = Phrases(self._messages)
        self._by_start: defaultdict[str, list[str]] = defaultdict(list)
        for spelling, message in self._messages.items():
            if len(message) > QUOTED_CHARS:
                self._by_start[spelling[:QUOTED_CHARS]].append(spelling)
        self._starts = Phrases(self._by_start)
        self._agent = agent
        self._namesakes: defaultdict[UUID | None, set[str]] = defaultdict(set)
        self._members: dict[UUID | None, set[str]] = {}
        # These are the settings in which a name first stood where the user could not be meant, and where they could.
        self._settings: dict[tuple[str, ...], bool] = {}
        self._everyday_words = set(EVERYDAY_WORDS)
        # These are the starts of what others said to the user, in the form "Name: …".
        self._addressed: set[str] = set()
        # These messages were already in a turn before the user said them.
        self.borrowed: set[str] = set()
        # This leads from a message to the other users who said it, and to when each last did.
        self.also_said: defaultdict[str, dict[UUID | None, int]] = defaultdict(dict)

    def names_in(self, text: str) -> list[Span]:
        """Returns their whole names, and the parts that stand outside those, in order."""
        whole, parts = (
            [found.span() for found in pattern.finditer(text) if self._is_whole(text, found.span())] if pattern else []
            for pattern in (self._whole, self._part)
        )
        return [(start, end) for start, end, _ in in_order(Edit(start, end, "") for start, end in whole + parts)]

    def messages_in(self, text: str) -> Iterator[tuple[str, Span]]:
        """Also finds a quote that ends in an ellipsis or in the middle of a word."""
        spans = [span for span in self._phrases.spans(text) if is_whole_word(text, span)]
        yield from ((self._messages[text[start:end]], (start, end)) for start, end in spans)
        whole = dict(spans)
        for start, end in self._starts.spans(text):
            for said in self._by_start[text[start:end]] if whole.get(start, 0) < end else ():
                length = quoted_length(said, text, start)
                rest = text[start + length : start + length + 4]
                if re.match(r" ?(?:…|\.\.)", rest) or (
                    not is_whole_word(said, (0, length)) and re.match(r'\Z|[\n"<]|\\n', rest)
                ):
                    yield self._messages[said], (start, start + length)

    def means_them(self, name: str, line: Surroundings) -> bool:
        """Says whether this is their name, rather than a plain word or a piece of another name."""
        is_everyday = fold(name) in self._everyday_words
        if is_everyday and name.islower() and not line.before.endswith("@"):
            return False
        if not self.is_part(name):
            return True
        return not self._begins_other_name(name, line) and part_means_them(
            name, line, self.parts, is_everyday=is_everyday
        )

    def is_surely_theirs(self, name: str, line: Surroundings, turn: Turn) -> bool:
        """In a room of theirs, their full name and the room's name mean them even before they speak."""
        is_in_room_name = name in turn.room_name and turn.room_name in f"{line.before}{name}{line.after}"
        is_plain = fold(name) in self._everyday_words
        return turn.room_id in self.profile.rooms and (" " in name or (is_in_room_name and not is_plain))

    def is_said_to_them(self, speech: str) -> bool:
        return any(speech[:length] in self._addressed for length in range(1, QUOTED_CHARS + 1))

    def is_speaker(self, turn: Turn, label: str) -> bool:
        known = (
            NAMELESS_SPEAKERS,
            _ROLES,
            self._whole_names,
            _called(turn.entity_name),
            self._members_of(turn.room_id),
        )
        return any(fold(label) in names for names in known)

    def was_present(self, turn: Turn) -> bool:
        """Says whether the user had spoken in this turn's room by the time that it ended."""
        return self._all_rooms or self.profile.rooms.get(turn.room_id, float("inf")) <= ended_at(turn)

    def is_shared_name(self, name: str, room_id: UUID | None) -> bool:
        folded = fold(name)
        is_number = folded.isdigit() and len(folded) < 6
        # Someone who speaks only later may already be meant by a first name.
        is_members = self.is_part(name) and folded in self._members_of(room_id)
        return is_number or is_members or folded in NAMELESS_SPEAKERS or folded in self._namesakes[room_id]

    def is_foreign_setting(self, name: str, line: Surroundings) -> bool:
        return self._settings.get((fold(name), *line.setting), False)

    def observe(self, turn: Turn, text: str, *, in_reach: bool) -> None:
        """`text` is all of the turn's texts, each on lines of its own."""
        is_own = turn.entity_id == self.profile.entity_id
        for other in (self._agent.name, "" if is_own else turn.entity_name):
            if self.names_in(other):
                self._namesakes[turn.room_id] |= _called(other) | {fold(other[slice(*s)]) for s in self.names_in(other)}
        if not is_own:
            for message in self._said_in(turn, in_reach=in_reach):
                self.also_said[message][turn.entity_id] = turn.timestamp
            self._note_addressed(turn.question_text)
        self._note_addressed(turn.response_text)
        for span in self.names_in(text):
            name, setting = fold(text[slice(*span)]), Surroundings.around(text, span).setting
            # An agent says the same sentence to everyone with that name, so a namesake's room shows nothing.
            if len(setting) > _FEWEST_SETTING_WORDS and (in_reach or name not in self._namesakes[turn.room_id]):
                self._settings.setdefault((name, *setting), not in_reach)
            is_plain_word = text[slice(*span)].islower() and stands_alone(text, span) and text[span[0] - 1] != "@"
            if (
                is_plain_word
                and not in_reach
                and not self._has_come(turn)
                and name not in self._namesakes[turn.room_id]
            ):
                self._everyday_words.add(name)
        for message, span in self.messages_in(text):
            # A turn that was still running when the user spoke may already have their line in its history.
            is_earlier = ended_at(turn) < self.profile.messages[message][0]
            if is_earlier and message not in self.borrowed and not self._may_be_theirs(text, span):
                self.borrowed.add(message)

    def is_part(self, name: str) -> bool:
        return fold(name) in self.parts and fold(name) not in self._whole_names

    def _begins_other_name(self, part: str, line: Surroundings) -> bool:
        rest = fold(part + line.after)
        return any(rest.startswith(name) and is_whole_word(rest, (0, len(name))) for name in self._longer_names)

    @cached_property
    def _longer_names(self) -> list[str]:
        """These are the names of the agent's other users, in any room, that go on from a part of the user's."""
        others = Turn.objects.filter(agent=self._agent).exclude(entity_id=self.profile.entity_id)
        names = {fold(name) for name in others.values_list("entity_name", flat=True).distinct()} - self._whole_names
        return [name for name in names if " " in name and name.partition(" ")[0] in self.parts]

    def _is_whole(self, text: str, span: Span) -> bool:
        is_own_id = text[slice(*span)].lower() == self.profile.own_id.lower() and not self.profile.own_id.isalpha()
        return stands_alone(text, span) if is_own_id else is_whole_word(text, span)

    def _members_of(self, room_id: UUID | None) -> set[str]:
        """Returns what the agent and the room's other users are called."""
        if room_id not in self._members:
            others = Turn.objects.filter(agent=self._agent, room_id=room_id).exclude(entity_id=self.profile.entity_id)
            names = [self._agent.name, *others.exclude(entity_id=None).values_list("entity_name", flat=True).distinct()]
            self._members[room_id] = {each for name in names for each in _called(name)}
        return self._members[room_id]

    def _note_addressed(self, said: str) -> None:
        """In a text that has several speakers, "Name:" begins what that one said instead."""
        for span in self.names_in(said):
            line = Surroundings.around(said, span)
            is_quote = line.before.strip().startswith(">")
            if line.colon_length and not is_quote and (speech := line.after[line.colon_length :].strip()):
                labels = speakers_in(said) - {f"{line.before}{said[slice(*span)]}".strip().casefold()}
                is_history = any(map(self._is_anyone, labels)) or (span[0] > 0 and len(speakers_in(said)) > 1)
                if not is_history:
                    self._addressed.update(spelling[:QUOTED_CHARS] for spelling in spellings(speech))

    def _is_anyone(self, label: str) -> bool:
        return label in NAMELESS_SPEAKERS | _ROLES or any(
            label in self._members_of(room) for room in self.profile.rooms
        )

    def _said_in(self, turn: Turn, *, in_reach: bool) -> set[str]:
        """In the user's own room, a question that merely holds one of their messages may be quoting it."""
        if in_reach:
            return with_lines(turn.question_text) & self.profile.messages.keys()
        return {message for message, _ in self.messages_in(turn.question_text)}

    def _has_come(self, turn: Turn) -> bool:
        return min(self.profile.rooms.values(), default=0) <= ended_at(turn)

    def _may_be_theirs(self, text: str, span: Span) -> bool:
        speaker = Surroundings.around(text, span).speaker
        is_named = speaker == UNKNOWN_SPEAKER or speaker in self._whole_names or speaker in self.parts
        return is_named or block_id(text, span[0]) == str(self.profile.entity_id)


def _any_of(names: Iterable[str]) -> Any:
    forms = sorted({re2.escape(spelling) for name in names for spelling in spellings(name)})
    return linear_pattern("(?i)" + "|".join(forms), longest_match=True) if forms else None


def _called(name: str) -> set[str]:
    return {fold(each) for each in (name, *parts_of(name)) if each}


def ended_at(turn: Turn) -> float:
    return turn.timestamp + (turn.duration_ms or 0)
