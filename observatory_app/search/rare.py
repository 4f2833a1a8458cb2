"""Finds the turns with a rare action, provider or tag through the tallies, which say when such turns happened."""

from django.db.models import Q, QuerySet

from observatory_app.models import Agent, Tally, Turn
from observatory_app.storage.shortlists import FEW, shortlisted
from observatory_app.storage.tallies import ALL_TIME
from observatory_app.times import DAY, QUARTER_HOUR

# SQLite refuses a much longer chain of conditions.
_PERIODS_PER_QUERY = 100


def with_label(turns: QuerySet[Turn], has_it: Q, *, kind: str, name: str) -> QuerySet[Turn]:
    """Narrows `turns` to those that meet `has_it`, which must be the turns that the tallies of this name count."""
    tallies = Tally.objects.filter(kind=kind, name=name, turns__gt=0)
    totals = dict(tallies.filter(agent__in=Agent.objects.all(), span=ALL_TIME, start=0).values_list("agent", "turns"))
    if sum(totals.values()) > FEW:
        return turns.filter(has_it)
    days = tallies.filter(agent__in=totals, span=DAY).values_list("agent", "start")
    quarters = [
        quarter
        for within in _conditions(list(days), "start", DAY, kind=kind, span=QUARTER_HOUR)
        for quarter in tallies.filter(within).values_list("agent", "start")
    ]
    found = (Turn.objects.filter(within, has_it) for within in _conditions(quarters, "timestamp", QUARTER_HOUR))
    return shortlisted(turns, *found).filter(has_it)


def _conditions(periods: list[tuple[int, int]], field: str, length: int, **more: object) -> list[Q]:
    """Each period repeats the whole condition, so that each can be looked up in an index."""
    each = [Q(agent=agent, **more, **{f"{field}__range": (start, start + length - 1)}) for agent, start in periods]
    return [Q(*each[at : at + _PERIODS_PER_QUERY], _connector=Q.OR) for at in range(0, len(each), _PERIODS_PER_QUERY)]
