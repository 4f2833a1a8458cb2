"""The orders in which turns can be listed. Each puts the largest first.

A few matches are quickest found through their filters' indexes and then sorted. Many are quickest read from the
order's own index until a page is full. SQLite cannot tell which case it has, so the index that it must not use is
hidden from it, by adding 0 to the column.
"""

from typing import Any

from django.db.models import BigIntegerField, ExpressionWrapper, F, QuerySet

from observatory_app.explain.search.counts import MOST_READ, TurnCount
from observatory_app.models import Turn
from observatory_app.models.turns import TIME_TAKEN, TOKENS
from observatory_app.storage.paging import TURN_ORDER

BY_TIME = "time"
_RANKS: dict[str, Any] = {"took": TIME_TAKEN, "tokens": TOKENS}
ORDERS = (BY_TIME, *_RANKS)


def in_order(
    turns: QuerySet[Turn], order: str, *, since: int | None, until: int | None, count: TurnCount
) -> tuple[QuerySet[Turn], tuple[str, ...]]:
    """Returns the turns of the period, of which there are `count`, and the fields by which to page through them."""
    if order == BY_TIME:
        return _between(turns, "timestamp", since, until), TURN_ORDER
    if not is_read_in_order(order, count):
        ranked = _between(turns, "timestamp", since, until).annotate(rank=_unindexed(_RANKS[order]))
    else:
        in_period = _between(turns.alias(moment=_unindexed(F("timestamp"))), "moment", since, until)
        ranked = in_period.annotate(rank=_RANKS[order])
    return ranked, ("rank", *TURN_ORDER)


def is_read_in_order(order: str, count: TurnCount) -> bool:
    """Says whether the matches are so many that they are read from the order's own index."""
    return order != BY_TIME and not (count.is_exact and count.turns <= MOST_READ)


def _unindexed(column: Any) -> ExpressionWrapper:
    # Django takes a sum for a 32-bit number, and on PostgreSQL would then match nothing against a larger one.
    return ExpressionWrapper(column + 0, output_field=BigIntegerField())


def _between(turns: QuerySet[Turn], field: str, since: int | None, until: int | None) -> QuerySet[Turn]:
    bounds = {f"{field}__gte": since, f"{field}__lt": until}
    return turns.filter(**{lookup: bound for lookup, bound in bounds.items() if bound is not None})
