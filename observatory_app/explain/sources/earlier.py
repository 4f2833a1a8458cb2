"""Finds the earlier turn in which a line of a prompt was said."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from django.db.models import Q, QuerySet

from observatory_app.models import Turn
from observatory_app.storage.paging import TURN_ORDER, newest_first
from observatory_app.text.folding import fold_loosely

Speaker = Literal["user", "agent"]

# Histories hold a room's latest messages, and sometimes a user's from other rooms.
IN_ROOM, OF_USER = 200, 50
_LATEST_REPLIES = 5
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
        self._read: list[list[tuple[Said, str]]] = []

    def find(self, sentence: str, speaker: Speaker | None) -> list[Said]:
        """Returns the times that it was said, latest first. The sentence may follow labels, such as a speaker's."""
        for probe in probes_of(sentence):
            for scope in self._scopes():
                found = [said for said, folded in scope if speaker in (None, said.speaker) and holds(folded, probe)]
                if found:
                    return found
        return []

    def latest_replies(self) -> list[Said]:
        in_room = next(self._scopes(), [])
        return [said for said, _ in in_room if said.text is said.turn.response_text][:_LATEST_REPLIES]

    def _scopes(self) -> Iterator[list[tuple[Said, str]]]:
        for at, (scope, count) in enumerate(history_scopes(self._turn)):
            if at == len(self._read):
                self._read.append(self._latest(scope, count))
            yield self._read[at]

    def _latest(self, scope: Q, count: int) -> list[tuple[Said, str]]:
        unneeded = ("labels", "actions", "executed_actions", "providers", "tags", "metadata")
        latest = earlier_turns(self._turn, scope).defer(*unneeded)[:count]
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


def history_scopes(turn: Turn) -> list[tuple[Q, int]]:
    """Returns the turns that its history may quote, nearest first, with how many of each kind are searched."""
    of_user = [(Q(entity_id=turn.entity_id), OF_USER)] if turn.entity_id else []
    return [(Q(room_id=turn.room_id), IN_ROOM), *of_user] if turn.pk else []


def earlier_turns(turn: Turn, scope: Q) -> QuerySet[Turn]:
    return newest_first(Turn.objects.filter(scope, agent=turn.agent_id), TURN_ORDER, after=(turn.timestamp, turn.pk))


def probes_of(sentence: str) -> list[str]:
    """Returns the sentence, and what follows each label in it, folded and without the marks around it."""
    starts = [0, *(found.end() for found in _LABEL_END.finditer(sentence, 0, 200))]
    return [probe for start in starts if (probe := fold_loosely(sentence[start:]).strip(_TRIMMED)[:_PROBE_CHARS])]


def holds(folded: str, probe: str) -> bool:
    """A short probe could be part of anything, so it must be the whole text."""
    return probe in folded and (len(probe.encode()) >= _SHORTEST_PART or folded.strip(_TRIMMED) == probe)
