"""Remembers a little of the latest turns, so that a later block with the same id can add to one.

The server replaces a reply or a list as a whole, so what is added must be sent along with what was there.
"""

from collections import OrderedDict
from typing import Any, NamedTuple

_MAX_TURNS = 1000


class Earlier(NamedTuple):
    room_id: str | None = None
    # This is None until a block has begun the turn, which a tag that came ahead of it does not.
    question: str | None = None
    lists: dict[str, list[str]] = {}
    metadata: dict[str, Any] = {}


class RecentTurns:
    def __init__(self) -> None:
        self._turns: OrderedDict[object, Earlier] = OrderedDict()

    def get(self, turn_id: str, room_id: str | None) -> Earlier:
        return self._turns.get(self._key(turn_id, room_id), Earlier())

    def put(self, turn_id: str, earlier: Earlier) -> None:
        self._turns[self._key(turn_id, earlier.room_id)] = earlier
        if len(self._turns) > _MAX_TURNS:
            self._turns.popitem(last=False)

    def _key(self, turn_id: str, room_id: str | None) -> object:
        """Some platforms number messages afresh in each room."""
        first = self._turns.get(turn_id, Earlier())
        return turn_id if first.room_id in (None, room_id) or room_id is None else (turn_id, room_id)
