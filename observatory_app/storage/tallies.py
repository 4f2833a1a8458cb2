"""Keeps the totals by quarter hour, day and all time, so that no report has to read every turn."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import QuerySet, Sum

from observatory_app.models import Tally
from observatory_app.storage.bulk import add_to_rows
from observatory_app.storage.derived import TotalsChange, TotalsTable
from observatory_app.text.times import DAY, QUARTER_HOUR
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.totals import COUNTERS, Counts, Totals, counter_values

ALL_TIME = 2**62
# Every time zone is a whole number of quarter hours from UTC, so any viewer's hours and days can be added up.
SPANS = (ALL_TIME, DAY, QUARTER_HOUR)
# Users and rooms are many, so a row for each quarter of an hour would come close to one for each turn.
SPANS_OF: dict[str, tuple[int, ...]] = dict.fromkeys(Tally.Kind.values, SPANS) | {
    Tally.Kind.USER: (ALL_TIME, DAY),
    Tally.Kind.ROOM: (ALL_TIME,),
}

_IDENTITY = ("agent_id", "kind", "name", "span", "start", "environment", "release", "generation")


class _Slot(NamedTuple):
    span: int
    start: int
    environment: str
    release: str


def update_tallies(change: TotalsChange) -> None:
    by_slot: defaultdict[_Slot, Totals] = defaultdict(Totals)
    for records, sign in ((change.added, 1), (change.removed, -1)):
        by_quarter: defaultdict[_Slot, list[TurnRecord]] = defaultdict(list)
        for record in records:
            turn, start = record.turn, record.turn.timestamp // QUARTER_HOUR * QUARTER_HOUR
            by_quarter[_Slot(QUARTER_HOUR, start, turn.environment, turn.release)].append(record)
        for quarter, within in by_quarter.items():
            totals = Totals(within)
            for span in SPANS:
                by_slot[quarter._replace(span=span, start=quarter.start // span * span)].add(totals, sign)
    rows = [
        (change.agent.pk, kind, name, *slot, change.generation, *map(float, counter_values(counts)))
        for slot, totals in by_slot.items()
        for kind, name, counts in totals
        if slot.span in SPANS_OF[kind]
    ]
    add_to_rows(Tally, _IDENTITY, COUNTERS, rows)
    if change.removed:
        _delete_emptied(change, by_slot)


def sum_tallies(tallies: QuerySet[Tally], counters: Sequence[str] = COUNTERS) -> Totals:
    totals = Totals()
    sums = (Sum(counter) for counter in counters)
    for kind, name, *values in tallies.values_list("kind", "name").annotate(*sums):
        totals.by_kind[kind][name] = Counts(**dict(zip(counters, map(round, values), strict=True)))
    return totals


def _delete_emptied(change: TotalsChange, by_slot: dict[_Slot, Totals]) -> None:
    """Deletes the tallies that have dropped to zero, because their names may be a user's words."""
    names = {name for totals in by_slot.values() for _, name, _ in totals}
    tallies = Tally.all_generations.filter(agent=change.agent, generation=change.generation, kind__in=Tally.Kind.values)
    emptied = tallies.filter(name__in=names, **dict.fromkeys(COUNTERS, 0))
    for span in SPANS if names else ():
        emptied.filter(span=span, start__in={slot.start for slot in by_slot if slot.span == span}).delete()


TALLIES = TotalsTable((Tally,), update_tallies)
