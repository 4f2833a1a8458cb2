"""An agent's exact totals for any period, put together from its tallies."""

from collections import Counter
from collections.abc import Sequence

from django.db.models import Q, Sum

from observatory_app.models import Agent, Status, Tally, Turn
from observatory_app.storage.paging import TURN_ORDER, in_chunks
from observatory_app.storage.reads import read_outline, with_outlines
from observatory_app.storage.tallies import ALL_TIME, SPANS, sum_tallies
from observatory_app.turns.totals import TEMPLATE, Totals


def totals_between(
    agent: Agent, since: int | None = None, until: int | None = None, *, kinds: Sequence[str] = Tally.Kind.values
) -> Totals:
    """Adds up the tallies of whole days and quarter hours, and reads only the few turns at either end."""
    rest = [(max(since or 0, 0), ALL_TIME if until is None else until)]
    covered = Q(pk__in=[])
    for span in SPANS:
        ranges, rest = rest, []
        for start, end in ranges:
            first, last = -(-start // span) * span, end // span * span
            if first < last:
                covered |= Q(agent=agent, kind__in=kinds, span=span, start__gte=first, start__lt=last)
                rest += [(start, first), (last, end)]
            else:
                rest.append((start, end))
    totals = sum_tallies(Tally.objects.filter(covered))
    for start, end in rest:
        if start < end:
            turns = with_outlines(Turn.objects.filter(agent=agent, timestamp__gte=start, timestamp__lt=end))
            for chunk in in_chunks(turns, TURN_ORDER, size=500):
                totals.add(Totals(map(read_outline, chunk)))
    return totals


def commonest_names(kind: str, limit: int, agent: Agent | None = None) -> list[str]:
    """Returns the actions or providers with the most turns, for one agent or for all, in alphabetical order."""
    agents = [agent] if agent else Agent.objects.all()
    tallies = Tally.objects.filter(agent__in=agents, kind=kind, span=ALL_TIME).exclude(name=TEMPLATE)
    ranked = tallies.values_list("name").annotate(total=Sum("turns")).order_by("-total", "name")
    return sorted(name for name, _ in ranked[:limit])


def as_read(stored: Counter[str], *, still_running: int) -> Counter[str]:
    """Returns the status counts with overdue turns moved from running to timeout.

    The tallies count an unfinished turn as running for ever, but readers see it as a timeout after an hour.
    """
    overdue = max(stored[Status.RUNNING.value] - still_running, 0)
    return stored - Counter({Status.RUNNING.value: overdue}) + Counter({Status.TIMEOUT.value: overdue})
