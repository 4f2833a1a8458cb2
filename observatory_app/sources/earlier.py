"""Finds the earlier turn in which a line of a prompt was said."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from observatory_app.models import Turn
from observatory_app.storage.paging import TURN_ORDER, newest_first
from observatory_app.text.folding import fold_loosely

Speaker = Literal["user", "agent"]

# Histories hold a room's latest messages, and sometimes a user's from other rooms.
IN_ROOM, OF_USER = 200, 50
_SHORTEST_PART = 12
_PROBE_CHARS = 150
_LABEL_END = re.compile(r': |：| - "')
_TRIMMED = " .…\"')]*-"


class Said(NamedTuple):
    turn: Turn
    speaker: Speaker
    # This is the whole question, reply or thought.
    text: str


class EarlierTurns:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    def find(self, sentence: str, speaker: Speaker | None) -> list[Said]:
        """Returns the times that it was said, latest first. The sentence may follow labels, such as a speaker's."""
        for probe in probes_of(sentence):
            for scope in self._scopes():
                found = [said for said, folded in scope if speaker in (None, said.speaker) and holds(folded, probe)]
                if found:
                    return found
        return []

    def _scopes(self) -> Iterator[list[tuple[Said, str]]]:
        if self._turn.pk:
            yield self._in_room
            yield self._elsewhere

    @cached_property
    def _in_room(self) -> list[tuple[Said, str]]:
        return self._latest(IN_ROOM, room_id=self._turn.room_id)

    @cached_property
    def _elsewhere(self) -> list[tuple[Said, str]]:
        return self._latest(OF_USER, entity_id=self._turn.entity_id) if self._turn.entity_id else []

    def _latest(self, count: int, **scope: object) -> list[tuple[Said, str]]:
        turns = Turn.objects.filter(agent=self._turn.agent_id, **scope).defer(
            "labels", "actions", "executed_actions", "providers", "tags", "metadata"
        )
        latest = newest_first(turns, TURN_ORDER, after=(self._turn.timestamp, self._turn.pk))[:count]
        spoken = (
            each
            for turn in latest
            for each in (
                Said(turn, "agent", turn.response_text),
                Said(turn, "agent", turn.thought),
                Said(turn, "user", turn.question_text),
            )
        )
        return [(said, fold_loosely(said.text)) for said in spoken if said.text]


def probes_of(sentence: str) -> list[str]:
    """Returns the sentence, and what follows each label in it, folded and without the marks around it."""
    starts = [0, *(found.end() for found in _LABEL_END.finditer(sentence, 0, 200))]
    return [probe for start in starts if (probe := fold_loosely(sentence[start:]).strip(_TRIMMED)[:_PROBE_CHARS])]


def holds(folded: str, probe: str) -> bool:
    """A short probe could be part of anything, so it must be the whole text."""
    return probe in folded and (len(probe.encode()) >= _SHORTEST_PART or folded.strip(_TRIMMED) == probe)
