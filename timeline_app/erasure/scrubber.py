"""Removes one user from other users' turns. It goes by who said a line, in which room, and when."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from observatory_app.models import Agent, Turn
from observatory_app.text.edits import Edit, Editor, edit_value, in_order
from observatory_app.text.patterns import Span
from observatory_app.turns.cutting import cut_record
from observatory_app.turns.edits import edit_record, is_changed, texts_of
from observatory_app.turns.records import Output, TurnRecord
from timeline_app.erasure.evidence import NAMELESS_SPEAKERS, UNKNOWN_SPEAKER, Evidence, ended_at
from timeline_app.erasure.lines import Surroundings, block_id, end_of_speech
from timeline_app.erasure.profiles import Profile

ERASED = "[erased]"
# A shorter message, such as "ok" or "thanks a lot", also stands inside other people's sentences.
_DISTINCT_MESSAGE_BYTES = 16
_NEVER_EDITED = ("entity_name", "actions", "executed_actions", "providers")


class Scrubber:
    """Hand it all of one agent's turns in order of time, because earlier ones show what is not the user's."""

    def __init__(self, profile: Profile, agent: Agent, *, all_rooms: bool = False) -> None:
        self._profile, self._id = profile, str(profile.entity_id)
        self._evidence = Evidence(profile, agent, all_rooms=all_rooms)

    def scrubbed(self, stored: TurnRecord) -> TurnRecord | None:
        """Returns a copy without the user, or None if it is their own turn or has nothing of theirs."""
        turn, text = stored.turn, "\n\n".join(texts_of(stored))
        is_own, holds_id = turn.entity_id == self._profile.entity_id, bool(self._evidence.id_reader.id.search(text))
        in_reach = is_own or holds_id or self._evidence.was_present(turn)
        self._evidence.observe(turn, text, in_reach=in_reach)
        if is_own:
            return None
        record, editor = stored.copy(), cache(self.editor_for(turn, in_reach=in_reach))
        if holds_id:
            for entry in record.entries:
                if entry.output:
                    entry.output = Output(entry.output.text, *map(self._without_own_objects, entry.output[1:]))
        if editor(text):
            edit_record(record, editor)
            for name in _NEVER_EDITED:
                setattr(record.turn, name, edit_value(getattr(turn, name), self._id_edits))
        # Bytes that cannot be read may hold their words too, and writing the turn again drops those bytes.
        if not (is_changed(record, stored) or (stored.damage and in_reach)):
            return None
        record.turn.scrubbed = True
        cut_record(record)
        return record

    def editor_for(self, turn: Turn, *, in_reach: bool = False) -> Editor:
        """The editor for the texts of this turn, and for those about it, such as its note."""
        in_reach = in_reach or self._evidence.was_present(turn)

        def edits(text: str) -> list[Edit]:
            spans = [
                *(each.span for each in self._evidence.id_reader.attributed(text)),
                *self._name_spans(text, turn, in_reach),
                *self._message_spans(text, turn, in_reach),
            ]
            return in_order(Edit(start, end, ERASED) for start, end in spans if text[start:end] not in ("", ERASED))

        return edits

    def _name_spans(self, text: str, turn: Turn, in_reach: bool) -> Iterator[Span]:
        evidence, said_to = self._evidence, 0
        for start, end in evidence.names_in(text):
            if start < said_to:
                continue
            name, line = text[start:end], Surroundings.around(text, (start, end))
            is_theirs = in_reach and not evidence.is_shared_name(name, turn.room_id)
            is_word = evidence.is_everyday_word and name.islower() and not line.before.endswith("@")
            if self._id in f"{line.before} {line.after}".lower():
                yield start, end
            elif line.label_length and not is_word:
                said_from = end + line.label_length
                is_known = not evidence.is_shared_name(name, turn.room_id) and self._is_known(
                    line.after[line.label_length :], turn
                )
                if is_known or (is_theirs and not evidence.is_foreign_setting(line)):
                    said_to = end_of_speech(text, said_from)
                    yield from ((start, end), (said_from, said_to))
            elif is_theirs and not is_word and not evidence.is_foreign_setting(line):
                yield start, end

    def _is_known(self, said: str, turn: Turn) -> bool:
        times_said = self._profile.messages.get(said.strip(' "'))
        return times_said is not None and times_said[0] <= ended_at(turn)

    def _message_spans(self, text: str, turn: Turn, in_reach: bool) -> Iterator[Span]:
        for message, span in self._evidence.messages_in(text):
            if self._is_their_message(message, text, span, turn, in_reach):
                yield span

    def _is_their_message(self, message: str, text: str, span: Span, turn: Turn, in_reach: bool) -> bool:
        speaker, owner = Surroundings.around(text, span).speaker, block_id(text, span[0])
        if speaker is not None and owner == self._id:
            return True
        first_said, last_said = self._profile.messages[message]
        if ended_at(turn) < first_said:
            return False
        others = self._evidence.also_said.get(message, {})
        if speaker == UNKNOWN_SPEAKER:
            # Of two who said the same, the line is taken for this turn's own user's if they said it since.
            return others.get(turn.entity_id, -1) < (last_said if last_said <= turn.timestamp else first_said)
        if message in self._evidence.borrowed or turn.entity_id in others:
            return False
        if len(message.encode()) >= _DISTINCT_MESSAGE_BYTES and not others:
            return True
        is_reply = message == turn.response_text.strip()
        return in_reach and speaker in NAMELESS_SPEAKERS and owner is None and not is_reply

    def _without_own_objects(self, value: Any, *, is_theirs: bool = False) -> Any:
        """In values and data, an object that has the user's id holds their name or their message."""
        if isinstance(value, list):
            return [self._without_own_objects(item, is_theirs=is_theirs) for item in value]
        if not isinstance(value, dict):
            return edit_value(value, self._all_edits) if is_theirs else value
        is_theirs = is_theirs or any(str(value.get(key)).lower() == self._id for key in ("id", "entityId", "userId"))
        scrubbed = {key: self._without_own_objects(item, is_theirs=is_theirs) for key, item in value.items()}
        # An embedding is their message in another form, and a text there is theirs even if we never held its turn.
        gone = {"embedding": None, "text": ERASED} if is_theirs else {}
        return scrubbed | {key: replacement for key, replacement in gone.items() if value.get(key)}

    def _all_edits(self, text: str) -> list[Edit]:
        spans = [*self._evidence.names_in(text), *(span for _, span in self._evidence.messages_in(text))]
        return in_order(Edit(start, end, ERASED) for start, end in spans)

    def _id_edits(self, text: str) -> list[Edit]:
        return [Edit(found.start(), found.end(), ERASED) for found in self._evidence.id_reader.id.finditer(text)]
