"""Chooses a fair sample of replies, at a cost that does not grow with their number.

Turns stand in one fixed, scattered order. A sample is the first of a group of turns in that order, so samples
share their turns, and any beginning of one is a fair sample too.
"""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery, Sum

from observatory_app.models import Agent, Status, Tally, Turn
from observatory_app.models.turns import are_indexed, has_metadata
from observatory_app.storage.paging import TURN_ORDER, newest_first
from observatory_app.storage.periods import is_between, tallies_between, turns_between
from observatory_app.text.times import QUARTER_HOUR

MOST_LISTED = 20_000


class Scope(NamedTuple):
    """A group of an agent's turns."""

    since: int | None = None
    until: int | None = None
    # Each is KEY=value.
    metadata: Sequence[str] = ()
    # These are those of the agent's turns that any further filter leaves.
    matches: QuerySet[Turn] | None = None

    @property
    def is_tallied(self) -> bool:
        return self.matches is None and are_indexed(self.metadata)

    def turns(self, agent: Agent) -> QuerySet[Turn]:
        if self.matches is None:
            return turns_between(agent, self.since, self.until, self.metadata)
        return self.matches.filter(is_between(self.since, self.until), has_metadata(self.metadata, leads=False))


def sample_of(agent: Agent, scope: Scope, size: int) -> list[int]:
    """Returns the turns' keys. Of a very large group that has no tallies, only the newest turns are drawn from."""
    replied = {"agent": agent, "kind": Tally.Kind.STATUS, "name": Status.RESPONDED, "turns__gt": 0}
    tallies, _ = tallies_between(scope.since, scope.until, scope.metadata, [QUARTER_HOUR], **replied)
    quarters = dict(tallies.values_list("start").annotate(Sum("turns"))) if scope.is_tallied else {}
    if sum(quarters.values()) >= MOST_LISTED:
        keys = _from_quarters(_replies(agent, Scope(metadata=scope.metadata)), tallies, quarters, size)
    else:
        keys = list(_replies(agent, scope)[:MOST_LISTED])
    return heapq.nsmallest(size, keys, key=scattered)


def _replies(agent: Agent, scope: Scope) -> QuerySet[Turn, int]:
    replies = scope.turns(agent).filter(stored_status=Status.RESPONDED)
    return newest_first(replies, TURN_ORDER).values_list("pk", flat=True)


def _from_quarters(
    replies: QuerySet[Turn, int], tallies: QuerySet[Tally], quarters: dict[int, float], size: int
) -> list[int]:
    """Draws quarters of an hour in proportion to their replies, and takes the last replies of each."""

    def within(start: int | OuterRef) -> QuerySet[Turn, int]:
        return replies.filter(timestamp__gte=start, timestamp__lt=start + QUARTER_HOUR)

    drawn = heapq.nsmallest(size, quarters, key=lambda at: -math.log(1 - scattered(at // QUARTER_HOUR)) / quarters[at])
    if len(quarters) > 2 * size:
        lasts = tallies.filter(start__in=drawn).annotate(last=Subquery(within(OuterRef("start"))[:1]))
        return [key for key in set(lasts.values_list("last", flat=True)) if key]
    total = sum(quarters[start] for start in drawn)
    return [key for start in drawn for key in within(start)[: math.ceil(size * quarters[start] / total)]]


def scattered(number: int) -> float:
    """This is Knuth's multiplicative hash, as a fraction."""
    return number * 2_654_435_761 % 2**32 / 2**32
