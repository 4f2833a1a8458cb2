"""What there is to compare: the keys and the values that an agent's turns have."""

from collections import Counter

from django.db.models import OuterRef, Subquery

from observatory_app.explain.sources.samples import Scope
from observatory_app.models import Agent, Tally, Turn
from observatory_app.models.turns import ENVIRONMENT, INDEXED_KEYS, are_indexed, metadata_text
from observatory_app.notice.timings import to_time
from observatory_app.storage.paging import TURN_ORDER, newest_first, oldest_first
from observatory_app.storage.periods import statuses_between, tallies_between, totals_between

MOST_OFFERED = 200
_NEWEST, _MOST_KEYS = 200, 8


def other_keys(agent: Agent) -> list[str]:
    """Returns the commonest keys of the newest turns' metadata, without the indexed ones."""
    newest = newest_first(Turn.objects.filter(agent=agent), TURN_ORDER).values_list("metadata", flat=True)[:_NEWEST]
    keys = Counter(key for metadata in newest for key in metadata if key not in INDEXED_KEYS and "=" not in key)
    return [key for key, _ in keys.most_common(_MOST_KEYS)]


def models_in(agent: Agent, scope: Scope) -> list[str]:
    totals = totals_between(agent, scope.since, scope.until, kinds=[Tally.Kind.MODEL], metadata=_indexed(scope))
    return [name for name, _ in totals.counter(Tally.Kind.MODEL).most_common(MOST_OFFERED) if name]


def values_in(agent: Agent, scope: Scope, key: str) -> list[str]:
    """Environments and releases come newest first, and no environment last. Of other keys, a sample's commonest."""
    if key in INDEXED_KEYS:
        tallies, _ = tallies_between(None, None, _indexed(scope), agent=agent, kind=Tally.Kind.STATUS)
        turns = oldest_first(Turn.objects.filter(agent=agent, **{key: OuterRef(key)}), TURN_ORDER)
        named = tallies if key == ENVIRONMENT else tallies.exclude(**{key: ""})
        dated = named.annotate(first=Subquery(turns.values("timestamp")[:1]))
        newest = dated.values_list(key, "first").distinct().order_by("-first")[:MOST_OFFERED]
        return sorted((value for value, _ in newest), key=lambda value: not value)
    pool = scope._replace(metadata=_indexed(scope))
    count = statuses_between([agent], pool.since, pool.until, metadata=pool.metadata)[agent.pk].total()
    sample = to_time(pool.turns(agent), count).values_list("metadata", flat=True)
    values = Counter(metadata_text(metadata[key]) for metadata in sample if key in metadata)
    return [value for value, _ in values.most_common(MOST_OFFERED) if value]


def _indexed(scope: Scope) -> list[str]:
    return [pair for pair in scope.metadata if are_indexed([pair])]
