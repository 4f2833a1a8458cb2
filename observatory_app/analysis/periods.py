"""An agent's exact totals for any period, put together from its tallies."""

from collections import Counter

from django.db.models import Q

from observatory_app import times
from observatory_app.models import Agent, Status, Tally, Turn
from observatory_app.models.turns import has_status
from observatory_app.storage.paging import TURN_ORDER, in_chunks
from observatory_app.storage.reads import read_outline, with_outlines
from observatory_app.storage.tallies import ALL_TIME, Totals


def totals_between(agent: Agent, since: int | None = None, until: int | None = None) -> Totals:
    """Whole days and hours come from tallies; only the turns of a partial hour at either end are read."""
    rest = [(max(since or 0, 0), ALL_TIME if until is None else until)]
    covered = Q(pk__in=[])
    for span in (ALL_TIME, times.DAY, times.HOUR):
        ranges, rest = rest, []
        for start, end in ranges:
            first, last = -(-start // span) * span, end // span * span
            if first < last:
                covered |= Q(agent=agent, span=span, start__gte=first, start__lt=last)
                rest += [(start, first), (last, end)]
            else:
                rest.append((start, end))

    totals = Totals()
    for tally in Tally.objects.filter(covered):
        totals.add(Totals.stored_in(tally))
    for start, end in rest:
        if start < end:
            turns = with_outlines(Turn.objects.filter(agent=agent, timestamp__gte=start, timestamp__lt=end))
            for chunk in in_chunks(turns, TURN_ORDER, size=500):
                totals.add(Totals.of(map(read_outline, chunk)))
    return totals


def known_names() -> Totals:
    """All agents' totals for all time, for the names of their providers and actions."""
    totals = Totals()
    for tally in Tally.objects.filter(agent__in=Agent.objects.all(), span=ALL_TIME):
        totals.add(Totals.stored_in(tally))
    return totals


def running_since(agent: Agent) -> list[int]:
    """When each turn began that is really still running."""
    return list(Turn.objects.filter(has_status(Status.RUNNING), agent=agent).values_list("timestamp", flat=True))


def as_read(stored: Counter[str], *, still_running: int) -> Counter[str]:
    """Tallies count a turn as running for ever; after an hour it reads as a timeout."""
    overdue = max(stored[Status.RUNNING.value] - still_running, 0)
    return stored - Counter({Status.RUNNING.value: overdue}) + Counter({Status.TIMEOUT.value: overdue})
