"""An agent's totals over time, in buckets that follow the viewer's clock."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, tzinfo

from observatory_app import times
from observatory_app.analysis.periods import as_read, running_since, totals_between
from observatory_app.models import Agent, Tally, Turn
from observatory_app.storage.reads import read_outline, with_outlines
from observatory_app.storage.tallies import ALL_TIME, Totals
from observatory_app.times import DAY, HOUR, MINUTE

_STEPS = (5_000, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY)
_MOST_BUCKETS = 45
# Buckets shorter than an hour have no tallies, so they are drawn only when there are few turns to read.
_FEW_TURNS = 600


@dataclass
class Bucket:
    begins: datetime
    since: int
    until: int
    totals: Totals = field(default_factory=Totals)


@dataclass
class Series:
    step: int
    buckets: list[Bucket]


def series_of(
    agent: Agent, since: int | None, until: int | None, *, zone: tzinfo, turn_count: int, with_providers: bool
) -> Series:
    """From the period's first turn to its last. Steps over a day follow UTC, as the daily tallies do."""
    since, until = since or 0, ALL_TIME if until is None else until
    turns = Turn.objects.filter(agent=agent, timestamp__gte=since, timestamp__lt=until)
    moments = turns.order_by("timestamp").values_list("timestamp", flat=True)
    first, last = moments.first(), moments.last()
    if first is None or last is None:
        return Series(HOUR, [])
    steps = [step for step in _STEPS if step >= HOUR or turn_count <= _FEW_TURNS]
    step = next((step for step in steps if last - first < step * _MOST_BUCKETS), steps[-1])
    span = DAY if step > DAY else HOUR if step >= HOUR else 1
    buckets = list(_buckets(first, last, step, span, UTC if step > DAY else zone))
    starts = [bucket.since for bucket in buckets]

    def bucket_at(moment: int) -> int:
        return max(bisect_right(starts, moment) - 1, 0)

    if step < HOUR:
        for turn in with_outlines(turns):
            buckets[bucket_at(turn.timestamp)].totals.add(Totals.of([read_outline(turn)]))
    else:
        for moment, totals in _tallied(agent, since, until, span, with_providers):
            buckets[bucket_at(moment)].totals.add(totals)
    running = Counter(bucket_at(moment) for moment in running_since(agent) if since <= moment < until)
    for at, bucket in enumerate(buckets):
        bucket.totals.statuses = as_read(bucket.totals.statuses, still_running=running[at])
        bucket.since, bucket.until = max(bucket.since, since), min(bucket.until, until)
    return Series(step, buckets)


def _buckets(first: int, last: int, step: int, span: int, zone: tzinfo) -> Iterator[Bucket]:
    local = times.to_datetime(first).astimezone(zone)
    midnight, length = local.replace(hour=0, minute=0, second=0, microsecond=0), timedelta(milliseconds=step)
    begins = midnight + (local - midnight) // length * length
    while (since := times.from_datetime(begins) // span * span) <= last:
        # Adding to a local time moves the clock face, so days stay days when summer time begins.
        until = times.from_datetime(begins + length) // span * span
        if until > since:
            yield Bucket(begins, since, until)
        begins += length


def _tallied(agent: Agent, since: int, until: int, span: int, with_providers: bool) -> Iterator[tuple[int, Totals]]:
    whole_from = min(-(-since // span) * span, until)
    whole_to = until if until == ALL_TIME else max(until // span * span, whole_from)
    for start, end in ((since, whole_from), (whole_to, until)):
        if start < end:
            yield start, totals_between(agent, start, end)
    tallies = Tally.objects.filter(agent=agent, span=span, start__gte=whole_from, start__lt=whole_to)
    for start, statuses, *providers in tallies.values_list("start", "statuses", *["providers"] * with_providers):
        yield start, Totals(Counter(statuses), providers=providers[0] if providers else {})
