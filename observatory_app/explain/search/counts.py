"""Counts the turns that a list's filters match, at a cost that does not grow with the store."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.db.models import QuerySet

from observatory_app.models import Agent, Rating, Tally, Turn
from observatory_app.models.turns import are_indexed, has_metadata
from observatory_app.storage.periods import statuses_between, totals_between
from observatory_app.storage.search_index import are_rare

MOST_COUNTED = 5_000
MOST_READ = 20_000

_TALLIED = {
    "action": Tally.Kind.ACTION,
    "providerName": Tally.Kind.PROVIDER,
    "tag": Tally.Kind.TAG,
    "modelName": Tally.Kind.MODEL,
}
_INDEXED = {"since": "timestamp__gte", "until": "timestamp__lt", "entityId": "entity_id", "roomId": "room_id"}


class TurnCount(NamedTuple):
    turns: int
    # If this is false, counting stopped early and there may be more.
    is_exact: bool = True


def count_turns(agent: Agent, matches: QuerySet[Turn], filters: Mapping[str, Any]) -> TurnCount:
    """`filters` holds the parsed values of those of TurnFilterSet's filters that gave `matches`."""
    since, until = filters.get("since"), filters.get("until")
    metadata = filters.get("metadata", ())
    in_use = filters.keys() - {"since", "until"} - ({"metadata"} if are_indexed(metadata) else set())
    if in_use <= {"status"}:
        statuses = statuses_between([agent], since, until, metadata=metadata)[agent.pk]
        return TurnCount(sum(statuses[status] for status in filters.get("status", statuses)))
    for name, kind in _TALLIED.items():
        if in_use == {name}:
            totals = totals_between(agent, since, until, kinds=[kind], metadata=metadata)
            return TurnCount(totals.counter(kind)[filters[name]])
    too_old = _first_beyond_reach(agent, filters)
    within_reach = matches if too_old is None else matches.filter(timestamp__gt=too_old)
    count = within_reach.values("pk")[: MOST_COUNTED + 1].count()
    return TurnCount(min(count, MOST_COUNTED), is_exact=too_old is None and count <= MOST_COUNTED)


def _first_beyond_reach(agent: Agent, filters: Mapping[str, Any]) -> int | None:
    """Returns the time at which to stop reading turns, or None if an index leads to all the matches."""
    if (
        filters.keys() & {"flag", "score", "interactionId"}
        or filters.get("rating") in Rating.Value.values
        or filters.get("pinned")
        or are_rare(filters.get("words", ()))
    ):
        return None
    indexed = {lookup: filters[name] for name, lookup in _INDEXED.items() if name in filters}
    pairs = [pair for pair in filters.get("metadata", ()) if are_indexed([pair])]
    metadata = has_metadata(pairs if indexed.keys().isdisjoint(("entity_id", "room_id")) else ())
    moments = (
        Turn.objects.filter(metadata, agent=agent, **indexed).order_by("-timestamp").values_list("timestamp", flat=True)
    )
    return next(iter(moments[MOST_READ : MOST_READ + 1]), None)
