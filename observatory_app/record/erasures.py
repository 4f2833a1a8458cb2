"""Keeps a retry from bringing back what was erased."""

import re
from collections.abc import Iterable
from uuid import UUID, uuid5

from observatory_app.models import Agent, Erasure, Turn
from observatory_app.record.drafts import Draft
from observatory_app.record.identities import possible_ids
from observatory_app.storage import rows
from observatory_app.text.edits import ERASED
from observatory_app.text.masking import MASK

# An erasure forgets the user's secrets too, so a repeat may not be masked where the first copy was.
_GAP = re.compile(f"{re.escape(ERASED)}|{re.escape(MASK)}")


class Erasures:
    """What has been erased of the turns and users that a batch names."""

    def __init__(self, agent_id: UUID, drafts: list[Draft]) -> None:
        self._agent_id = agent_id
        self._erased_at: dict[str, int] = {}
        self.exist = rows.exists(Erasure)
        if self.exist:
            users = {user for draft in drafts if (user := draft.fields.get("entity_id"))}
            digests = [Erasure.digest_of(agent_id, key) for key in possible_ids(drafts) | users]
            digests += [Erasure.digest_of(None, user) for user in users]
            self._erased_at = {digest: row.erased_at for digest, row in Erasure.objects.in_bulk(digests).items()}

    def refuse(self, turn: Turn) -> bool:
        """Says whether the turn was erased, or dates from before its user's erasure."""
        return self._has_turn(turn.interaction_id) or turn.timestamp <= self._user_erased_at(turn.entity_id)

    def may_be_copy(self, interaction_id: UUID, draft: Draft) -> bool | None:
        """It is None if no erased turn had this id. A turn of a user who was never erased is no copy of one."""
        if not self._has_turn(interaction_id):
            return None
        user = draft.fields.get("entity_id")
        return not user or self._user_erased_at(user) >= 0

    def _has_turn(self, interaction_id: UUID) -> bool:
        return bool(self._erased_at) and Erasure.digest_of(self._agent_id, interaction_id) in self._erased_at

    def _user_erased_at(self, entity_id: UUID | None) -> int:
        if not (entity_id and self._erased_at):
            return -1
        return max(self._erased_at.get(Erasure.digest_of(scope, entity_id), -1) for scope in (self._agent_id, None))


def remember_erased(agent: Agent, interaction_ids: Iterable[UUID]) -> None:
    digests = (Erasure.digest_of(agent.uuid, each) for each in interaction_ids)
    Erasure.objects.bulk_create((Erasure(digest, 0) for digest in digests), ignore_conflicts=True)


def remember_erased_rooms(agent: Agent, turns: Iterable[Turn]) -> None:
    remember_erased(agent, {_room_mark(turn.room_id) for turn in turns if turn.room_id})


def was_room_erased(agent_id: UUID, room_id: UUID) -> bool:
    return bool(erased_among(agent_id, [_room_mark(room_id)]))


def _room_mark(room_id: UUID) -> UUID:
    """A turn or a user may have the same id as a room."""
    return uuid5(room_id, "room")


def user_erased_at(agent_id: UUID, entity_id: UUID) -> int | None:
    digests = [Erasure.digest_of(scope, entity_id) for scope in (agent_id, None)]
    return max(Erasure.objects.filter(pk__in=digests).values_list("erased_at", flat=True), default=None)


def may_replace(stored_at: int, stored_words: str, given_at: int) -> bool:
    """The later verdict wins. One of the same time is a correction, unless it could bring erased words back."""
    return given_at > stored_at or (given_at == stored_at and ERASED not in stored_words)


def is_scrubbed_copy(stored: str, sent: str) -> bool:
    """Says whether erasing words from `sent` could have left `stored`."""
    if ERASED not in stored:
        return False
    first, *middle, last = _GAP.split(stored)
    at = len(first)
    for piece in middle:
        if (at := sent.find(piece, at)) < 0:
            return False
        at += len(piece)
    return sent.startswith(first) and sent[at:].endswith(last)


def erased_among(agent_id: UUID, interaction_ids: Iterable[UUID]) -> set[UUID]:
    if not rows.exists(Erasure):
        return set()
    by_digest = {Erasure.digest_of(agent_id, each): each for each in interaction_ids}
    return {by_digest[digest] for digest in Erasure.objects.in_bulk(by_digest)}
