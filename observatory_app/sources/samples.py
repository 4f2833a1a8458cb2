"""Chooses a fair sample of replies, at a cost that does not grow with their number.

Turns stand in one fixed, scattered order. A sample is the first of a period or a room in that order, so samples
share their turns, and any beginning of one is a fair sample too.
"""

import heapq
import math
from typing import NamedTuple

from django.db.models import QuerySet

from observatory_app.models import Agent, Status, Tally, Turn
from observatory_app.storage.paging import TURN_ORDER, newest_first
from observatory_app.storage.tallies import ALL_TIME
from observatory_app.times import QUARTER_HOUR

MOST_LISTED = 20_000


class Scope(NamedTuple):
    since: int | None = None
    until: int | None = None
    room_id: str | None = None


def sample_of(agent: Agent, scope: Scope, size: int) -> list[int]:
    """Returns the turns' keys. Of a very busy room, only the newest turns are drawn from."""
    since, until = scope.since or 0, ALL_TIME if scope.until is None else scope.until
    replies = Turn.objects.filter(agent=agent, stored_status=Status.RESPONDED)
    within = replies.filter(
        timestamp__gte=since, timestamp__lt=until, **{"room_id": scope.room_id} if scope.room_id else {}
    )
    keys = list(newest_first(within, TURN_ORDER).values_list("pk", flat=True)[:MOST_LISTED])
    if len(keys) == MOST_LISTED and not scope.room_id:
        keys = _from_quarters(agent, replies, since, until, size) or keys
    return heapq.nsmallest(size, keys, key=_scattered)


def _from_quarters(agent: Agent, replies: QuerySet[Turn], since: int, until: int, size: int) -> list[int]:
    """Draws quarters of an hour in proportion to their replies, and takes the last replies of each."""
    tallies = Tally.objects.filter(agent=agent, kind=Tally.Kind.STATUS, span=QUARTER_HOUR, name=Status.RESPONDED)
    quarters = tallies.filter(start__gte=since, start__lte=until - QUARTER_HOUR, turns__gt=0).values_list(
        "start", "turns"
    )
    drawn = heapq.nsmallest(
        size, quarters, key=lambda each: -math.log(1 - _scattered(each[0] // QUARTER_HOUR)) / each[1]
    )
    total, keys = sum(turns for _, turns in drawn), list[int]()
    for start, turns in drawn:
        within = newest_first(replies.filter(timestamp__gte=start, timestamp__lt=start + QUARTER_HOUR), TURN_ORDER)
        keys += within.values_list("pk", flat=True)[
            : 1 if len(quarters) > 2 * size else math.ceil(size * turns / total)
        ]
    return keys


def _scattered(number: int) -> float:
    """This is Knuth's multiplicative hash, as a fraction."""
    return number * 2_654_435_761 % 2**32 / 2**32
