"""An agent's exact totals for any period, put together from its tallies.

`metadata` is a list of KEY=value, which narrows the turns. Tallies are kept by environment and release, so any other
key means reading the turns.
"""

from collections import Counter
from collections.abc import Sequence

from django.db.models import Count, Q, QuerySet, Sum

from observatory_app.models import Agent, Status, Tally, Turn
from observatory_app.models.turns import are_indexed, has_metadata, has_status
from observatory_app.storage.paging import TURN_ORDER, in_chunks
from observatory_app.storage.reads import read_outline, with_outlines
from observatory_app.storage.tallies import ALL_TIME, SPANS, sum_tallies
from observatory_app.text.times import DAY
from observatory_app.turns.totals import TEMPLATE, Totals

_REPORTED = (Tally.Kind.STATUS, Tally.Kind.ACTION, Tally.Kind.PROVIDER, Tally.Kind.MODEL)


def totals_between(
    agent: Agent,
    since: int | None = None,
    until: int | None = None,
    *,
    kinds: Sequence[str] = _REPORTED,
    metadata: Sequence[str] = (),
) -> Totals:
    """Adds up the tallies of whole days and quarter hours, and reads only the few turns at either end."""
    tallies, ends = tallies_between(since, until, metadata, agent=agent, kind__in=kinds)
    totals = sum_tallies(tallies)
    for start, end in ends:
        totals.add(totals_of(turns_between(agent, start, end, metadata)))
    return totals


def turns_between(
    agent: Agent, since: int | None, until: int | None, metadata: Sequence[str] = (), *, leads: bool = True
) -> QuerySet[Turn]:
    return Turn.objects.filter(is_between(since, until), has_metadata(metadata, leads=leads), agent=agent)


def is_choosy(agent: Agent, metadata: Sequence[str]) -> bool:
    """Says whether the metadata's index should lead when it is not known which other conditions will follow."""
    if not (indexed := [pair for pair in metadata if are_indexed([pair])]):
        return False
    some, every = (totals_between(agent, kinds=[Tally.Kind.STATUS], metadata=each).statuses for each in (indexed, ()))
    return some.total() < every.total() / 3


def is_between(since: int | None, until: int | None) -> Q:
    bounds = {"timestamp__gte": since, "timestamp__lt": until}
    return Q(**{lookup: at for lookup, at in bounds.items() if at is not None})


def tallies_between(
    since: int | None, until: int | None, metadata: Sequence[str], spans: Sequence[int] = SPANS, **which: object
) -> tuple[QuerySet[Tally], list[tuple[int, int]]]:
    """Returns the tallies that lie wholly in the period, and the ranges whose turns those leave out."""
    tallied, ends = _split(since, until, spans if are_indexed(metadata) else ())
    # Each range repeats the whole condition, so that each can be looked up in the index.
    ranges = (each & Q(has_metadata(metadata), **which) for each in tallied)
    return Tally.objects.filter(Q(Q(pk__in=[]), *ranges, _connector=Q.OR)), ends


def values_of(agent: Agent, key: str, since: int | None = None) -> Counter[str]:
    """Counts the turns of each environment or release, from the start of the UTC day of `since`."""
    tallies, _ = tallies_between(since and since // DAY * DAY, None, (), agent=agent, kind=Tally.Kind.STATUS)
    return Counter({value: round(turns) for value, turns in tallies.values_list(key).annotate(Sum("turns"))})


def totals_of(turns: QuerySet[Turn]) -> Totals:
    """Reads every one of the turns."""
    return Totals(
        read_outline(turn) for chunk in in_chunks(with_outlines(turns), TURN_ORDER, size=500) for turn in chunk
    )


def statuses_between(
    agents: Sequence[Agent], since: int | None = None, until: int | None = None, *, metadata: Sequence[str] = ()
) -> dict[int, Counter[str]]:
    """Counts each agent's turns by the status that they read as, in a few queries however many agents there are."""
    stored = {agent.pk: Counter[str]() for agent in agents}
    tallies, ends = tallies_between(since, until, metadata, agent__in=agents, kind=Tally.Kind.STATUS)
    for agent_pk, status, count in tallies.values_list("agent", "name").annotate(Sum("turns")):
        stored[agent_pk][status] += round(count)
    # Naming every status lets the database count each in the index of statuses, which also has the time.
    turns = Turn.objects.filter(has_metadata(metadata), agent__in=agents, stored_status__in=Status.values)
    for start, end in ends:
        at_end = turns.filter(timestamp__gte=start, timestamp__lt=end).values_list("agent", "stored_status")
        for agent_pk, status, count in at_end.annotate(Count("pk")):
            stored[agent_pk][status] += count
    in_period = Turn.objects.filter(
        agent__in=agents, timestamp__gte=since or 0, timestamp__lt=ALL_TIME if until is None else until
    )
    alive = in_period.filter(has_status(Status.RUNNING), has_metadata(metadata, leads=False))
    running = dict(alive.values_list("agent").annotate(Count("pk")))
    return {pk: as_read(counts, still_running=running.get(pk, 0)) for pk, counts in stored.items()}


def _split(since: int | None, until: int | None, spans: Sequence[int]) -> tuple[list[Q], list[tuple[int, int]]]:
    tallied, rest = [], [(max(since or 0, 0), ALL_TIME if until is None else until)]
    for span in spans:
        ranges, rest = rest, []
        for start, end in ranges:
            first, last = -(-start // span) * span, end // span * span
            if first < last:
                tallied.append(Q(span=span, start__gte=first, start__lt=last))
                rest += [(start, first), (last, end)]
            else:
                rest.append((start, end))
    return tallied, [(start, end) for start, end in rest if start < end]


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
