"""Removes one user from other users' turns. It goes by who said a line, in which room, and when."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from observatory_app.models import Agent, Turn
from observatory_app.text.edits import ERASED, Edit, Editor, FieldEditor, edit_value, in_order
from observatory_app.text.patterns import Span
from observatory_app.turns.cutting import cut_record
from observatory_app.turns.edits import edit_record, is_changed, texts_of
from observatory_app.turns.records import Output, TurnRecord
from timeline_app.erasure.evidence import NAMELESS_SPEAKERS, UNKNOWN_SPEAKER, Evidence, ended_at
from timeline_app.erasure.lines import Surroundings, begins_speech_within_line, block_id, end_of_speech
from timeline_app.erasure.own_ids import OwnId
from timeline_app.erasure.profiles import Profile

# A shorter message, such as "ok" or "thanks a lot", also stands inside other people's sentences.
_DISTINCT_MESSAGE_BYTES = 16
# This bounds the reading for each speech of a long history.
_LONGEST_OVERRUN = 2_000
_NEXT_SPEAKER = re.compile(r"[.,;]? [^\W\d_a-z][\w'-]*(?: [^\W\d_a-z][\w'-]*)?: ")
_NAMES = ("entity_name", "actions", "executed_actions", "providers")


class Scrubber:
    """Hand it all of one agent's turns in order of time, because earlier ones show what is not the user's."""

    def __init__(self, profile: Profile, agent: Agent, *, all_rooms: bool = False) -> None:
        self._profile, self._id = profile, str(profile.entity_id)
        self._evidence = Evidence(profile, agent, all_rooms=all_rooms)
        self._own_id = OwnId(profile.own_id)

    def scrubbed(self, stored: TurnRecord) -> TurnRecord | None:
        """Returns a copy without the user, or None if it is their own turn or has nothing of theirs."""
        turn, text = stored.turn, "\n\n".join(texts_of(stored))
        is_own, holds_id = turn.entity_id == self._profile.entity_id, self.holds_id(text)
        in_reach = is_own or holds_id or self._evidence.was_present(turn)
        self._evidence.observe(turn, text, in_reach=in_reach)
        if is_own:
            return None
        record, editor = stored.copy(), cache(self.editor_for(turn, in_reach=in_reach))
        if holds_id:
            for entry in record.entries:
                if entry.output:
                    entry.output = Output(entry.output.text, *map(self._without_own_objects, entry.output[1:]))
        # The sender's own id may be a number, which is in none of the texts.
        if self._profile.own_id or editor(text):
            erase_from(record, editor, self._own_id.is_value, names=self._id_edits)
        # Bytes that cannot be read may hold their words too, and writing the turn again drops those bytes.
        return as_scrubbed(record, stored, always=bool(stored.damage) and in_reach)

    def holds_id(self, text: str) -> bool:
        return bool(self._id_edits(text))

    def editor_for(self, turn: Turn, *, in_reach: bool = False) -> Editor:
        """The editor for the texts of this turn, and for those about it, such as its note."""
        in_reach = in_reach or self._evidence.was_present(turn)

        def edits(text: str) -> list[Edit]:
            spans = [
                *(each.span for each in self._evidence.id_reader.attributed(text)),
                *self._own_id.spans(text),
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
            if self._id in f"{line.before} {line.after}".lower() and not evidence.is_part(name):
                yield start, end
                continue
            if not evidence.means_them(name, line):
                continue
            said_from = end + line.colon_length
            known = self._known_length(line.after[line.colon_length :], turn) if line.colon_length else 0
            is_in_place = in_reach and not evidence.is_foreign_setting(name, line)
            is_theirs = known or is_in_place or evidence.is_surely_theirs(name, line, turn)
            if not is_theirs or evidence.is_shared_name(name, turn.room_id):
                continue
            yield start, end
            if known:
                said_to = said_from + known
            elif self._labels_their_speech(text, said_from, line, turn):
                said_to = end_of_speech(text, said_from, partial(evidence.is_speaker, turn))
                said_to = self._past_own_message(text, said_from, said_to)
            else:
                continue
            yield said_from, said_to

    def _labels_their_speech(self, text: str, said_from: int, line: Surroundings, turn: Turn) -> bool:
        if not line.colon_length or self._evidence.is_said_to_them(line.after[line.colon_length :]):
            return False
        is_speaker = partial(self._evidence.is_speaker, turn)
        return bool(line.label_length) or begins_speech_within_line(text, said_from, line, is_speaker)

    def _past_own_message(self, text: str, start: int, end: int) -> int:
        """What looks like the next speaker may be a part of their message."""
        spans = self._evidence.messages_in(text[start : end + _LONGEST_OVERRUN])
        return max([end, *(start + last for _, (first, last) in spans if first == 0)])

    def _known_length(self, said: str, turn: Turn) -> int:
        """If the speech that begins so is a message of theirs, this is its length."""
        for message, (start, end) in self._evidence.messages_in(said):
            rest = said[end : end_of_speech(said, end - 1, partial(self._evidence.is_speaker, turn))]
            # After a whole message of theirs, even a name that we do not know begins another's speech.
            rest = "" if _NEXT_SPEAKER.match(rest) else rest
            if not (said[:start] + rest).strip(' "') and self._profile.messages[message][0] <= ended_at(turn):
                return end
        return 0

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
        ids = {key: value.get(key) for key in ("id", "entityId", "userId")}
        is_theirs = is_theirs or any(
            str(each).lower() == self._id or self._own_id.is_value(key, each) for key, each in ids.items()
        )
        scrubbed = {key: self._without_own_objects(item, is_theirs=is_theirs) for key, item in value.items()}
        # An embedding is their message in another form, and a text there is theirs even if we never held its turn.
        gone = {"embedding": None, "text": ERASED} if is_theirs else {}
        return scrubbed | {key: replacement for key, replacement in gone.items() if value.get(key)}

    def _all_edits(self, text: str) -> list[Edit]:
        spans = [*self._evidence.names_in(text), *(span for _, span in self._evidence.messages_in(text))]
        return in_order(Edit(start, end, ERASED) for start, end in spans)

    def _id_edits(self, text: str) -> list[Edit]:
        spans = [*(found.span() for found in self._evidence.id_reader.id.finditer(text)), *self._own_id.spans(text)]
        return in_order(Edit(start, end, ERASED) for start, end in spans)


def erase_from(record: TurnRecord, editor: Editor, is_erased: Callable[[str, Any], bool], *, names: Editor) -> None:
    """`is_erased` is asked about each key and value. `names` edits the names of the user, actions and providers."""

    def edit_field(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [edit_field(key, item) for item in value]
        return ERASED if is_erased(key, value) else value

    kept = {name: edit_value(getattr(record.turn, name), names) for name in _NAMES}
    edit_record(record, FieldEditor(editor, edit_field))
    for name, value in kept.items():
        setattr(record.turn, name, value)


def as_scrubbed(record: TurnRecord, stored: TurnRecord, *, always: bool = False) -> TurnRecord | None:
    if not (always or is_changed(record, stored)):
        return None
    record.turn.scrubbed = True
    cut_record(record)
    return record
