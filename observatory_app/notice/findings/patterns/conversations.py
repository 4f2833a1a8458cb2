"""Decides which units count in a test, and which are alike enough in length to be compared."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence

from observatory_app.notice.findings.parts import ENOUGH_PARTIES
from observatory_app.notice.findings.patterns.samples import Unit, lot_of
from observatory_app.text import times

# The longest in a group is at most this many times as long as the shortest.
_SPREAD = 1.4
# A turn that calls a tool has more steps than one that does not, which must not put them into different groups.
_USUAL_STEPS = 3
_FEW_PARTIES = ENOUGH_PARTIES + 2
# With so many users, a pattern can be asked to hold without two of them.
_MANY_USERS = 10


class Conversations:
    """A room is one. For turns it is what one room, or else one user, says within an hour."""

    def __init__(self, units: Sequence[Unit], *, are_rooms: bool) -> None:
        self._parties = {unit: unit.turn.room_id or unit.turn.entity_id or unit for unit in units}
        self._are_rooms = are_rooms
        # An agent that talks in only a few rooms has nothing to compare but the turns within each.
        self._are_few = not are_rooms and len(set(self._parties.values())) < _FEW_PARTIES
        self._of = {
            unit: unit if are_rooms or self._are_few else (party, unit.turn.timestamp // times.HOUR)
            for unit, party in self._parties.items()
        }
        self._sizes = Counter(self._of.values())
        by_user: dict[Hashable, list[Unit]] = {}
        for unit, party in self._parties.items():
            by_user.setdefault(unit.turn.entity_id or party, []).append(unit)
        # These are the units of each user who has several conversations.
        self.regulars = [own for own in by_user.values() if self.count(own) > 1]
        self.spare_users = 0 if len(by_user) < ENOUGH_PARTIES else 1 if len(by_user) < _MANY_USERS else 2

    def count(self, units: Sequence[Unit]) -> int:
        return len({self._of[unit] for unit in units})

    def are_widespread(self, units: Sequence[Unit]) -> bool:
        """What only one or two critics have, such as their names, says nothing of the agent."""
        return self._are_few or len({self._parties[unit] for unit in units}) >= ENOUGH_PARTIES

    def groups(self, units: Sequence[Unit]) -> list[list[Unit]]:
        """A conversation counts once on each side that it has, by a turn that is picked blindly."""
        picked = {(self._of[unit], unit.is_bad): unit for unit in sorted(units, key=lambda unit: lot_of(unit.key))}
        groups: dict[Hashable, list[Unit]] = {}
        for unit in picked.values():
            groups.setdefault(self._likeness(unit), []).append(unit)
        return list(groups.values())

    def _likeness(self, unit: Unit) -> Hashable:
        steps = sum(max(len(each.calls), sum(entry.is_step for entry in each.entries)) for each in unit.records)
        pace = _band(steps / len(unit.records) / _USUAL_STEPS)
        if self._are_few:
            return self._parties[unit], pace
        return _band(unit.length if self._are_rooms else self._sizes[self._of[unit]]), pace


def _band(length: float) -> int:
    return math.ceil(math.log(max(length, 1), _SPREAD))
