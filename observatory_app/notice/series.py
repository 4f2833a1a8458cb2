"""An agent's totals over time, in buckets that follow the viewer's clock."""

import itertools
import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property
from typing import NamedTuple

from django.db.models import F, Sum

from observatory_app.models import Agent, Status, Tally
from observatory_app.models.turns import are_indexed, has_metadata, has_status
from observatory_app.storage.periods import as_read, totals_between, turns_between
from observatory_app.storage.reads import read_outline, with_outlines
from observatory_app.storage.tallies import ALL_TIME
from observatory_app.text import times
from observatory_app.text.times import DAY, HOUR, MINUTE, QUARTER_HOUR
from observatory_app.turns.totals import Totals

_STEPS = (5_000, MINUTE, 5 * MINUTE, QUARTER_HOUR, HOUR, 3 * HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY)
_MOST_BUCKETS = 45
# Buckets under a quarter of an hour have no tallies, so they are drawn only when there are few turns to read.
_FEW_TURNS = 600


class Bucket(NamedTuple):
    # The bucket is labelled with this time on the viewer's clock. The first bucket's `since` may be later.
    begins: datetime
    since: int
    until: int


class Series:
    """The buckets from a period's first turn to its last. Steps over a day follow UTC, as the daily tallies do."""

    def __init__(
        self,
        agent: Agent,
        since: int | None,
        until: int | None,
        *,
        zone: tzinfo,
        turn_count: int,
        metadata: Sequence[str] = (),
    ) -> None:
        self._agent, self.metadata = agent, metadata
        since, until = max(since or 0, 0), ALL_TIME if until is None else until
        self._turns = turns_between(agent, since, until, metadata)
        self._running = turns_between(agent, since, until, metadata, leads=False).filter(has_status(Status.RUNNING))
        moments = self._turns.order_by("timestamp").values_list("timestamp", flat=True)
        first, last = moments.first(), moments.last()
        self.step, self.buckets = HOUR, list[Bucket]()
        if first is None or last is None:
            return
        steps = [step for step in _STEPS if step >= QUARTER_HOUR or turn_count <= _FEW_TURNS]
        self.step = next((step for step in steps if last - first < step * _MOST_BUCKETS), steps[-1])
        zone = UTC if self.step > DAY else zone
        self._edges = _edges(first, last, self.step, zone)
        self.buckets = [
            Bucket(times.to_datetime(start).astimezone(zone), max(start, since), min(end, until))
            for start, end in itertools.pairwise(self._edges)
        ]

    def statuses(self) -> list[Counter[str]]:
        """Counts each bucket's turns by status, with overdue running turns counted as timeouts."""
        stored = self.counts(Tally.Kind.STATUS, "turns")
        running = self._running.values_list("timestamp", flat=True)
        still_running = Counter(map(self.bucket_at, running)) if stored else Counter()
        return [as_read(statuses, still_running=still_running[at]) for at, statuses in enumerate(stored)]

    def counts(self, kind: str, counter: str, names: Collection[str] | None = None) -> list[Counter[str]]:
        """Returns one counter's values by name, for each bucket.

        Passing `names` avoids reading the tallies of other names, but some others may still be in the result.
        """
        counts = [Counter[str]() for _ in self.buckets]
        if not counts:
            return []
        for moment, totals in self._untallied:
            counts[self.bucket_at(moment)].update(totals.counter(kind, counter))
        if self.step >= QUARTER_HOUR and are_indexed(self.metadata):
            for moment, name, value in self._tallied(kind, counter, names):
                counts[self.bucket_at(moment)][name] += value
        return counts

    def bucket_at(self, moment: int) -> int:
        # A turn that has arrived since the buckets were made may lie outside them.
        return min(max(bisect_right(self._edges, moment) - 1, 0), len(self.buckets) - 1)

    @cached_property
    def _span(self) -> int:
        return DAY if all(edge % DAY == 0 for edge in self._edges) else QUARTER_HOUR

    @cached_property
    def _whole_spans(self) -> tuple[int, int]:
        since, until = self.buckets[0].since, self.buckets[-1].until
        start = min(-(-since // self._span) * self._span, until)
        return start, max(until // self._span * self._span, start)

    @cached_property
    def _untallied(self) -> list[tuple[int, Totals]]:
        if self.step < QUARTER_HOUR:
            return [(turn.timestamp, Totals([read_outline(turn)])) for turn in with_outlines(self._turns)]
        start, end = self._whole_spans
        ends = [(self.buckets[0].since, start), (end, self.buckets[-1].until)]
        ranges = ends if are_indexed(self.metadata) else [(each.since, each.until) for each in self.buckets]
        return [
            (since, totals_between(self._agent, since, until, metadata=self.metadata))
            for since, until in ranges
            if since < until
        ]

    def _tallied(self, kind: str, counter: str, names: Collection[str] | None) -> Iterator[tuple[int, str, int]]:
        start, end = self._whole_spans
        tallies = Tally.objects.filter(agent=self._agent, kind=kind, span=self._span, start__gte=start, start__lt=end)
        tallies = tallies.filter(has_metadata(self.metadata))
        if names is not None:
            tallies = tallies.filter(name__in=names)
        # The database adds up as much as it can: whole buckets, or hours where summer time changes their length.
        origin = self._edges[0]
        length = math.gcd(*(edge - origin for edge in self._edges))
        parts = tallies.annotate(part=(F("start") - origin) / length).values_list("part", "name")
        for part, name, value in parts.annotate(Sum(counter)):
            yield origin + part * length, name, round(value)


def _edges(first: int, last: int, step: int, zone: tzinfo) -> list[int]:
    """Returns the time at which each bucket begins, followed by the time at which the last one ends."""
    local = times.to_datetime(first).astimezone(zone)
    length = timedelta(milliseconds=step)
    into_bucket = (local - local.replace(hour=0, minute=0, second=0, microsecond=0)) % length
    # Adding to a local time follows the wall clock, which keeps days whole when summer time begins or ends.
    # Steps of an hour or less follow UTC instead, so that the hour that comes twice gets two buckets.
    begins = (local if step > HOUR else local.astimezone(UTC)) - into_bucket
    edges = [times.from_datetime(begins)]
    while edges[-1] <= last:
        begins += length
        edges.append(times.from_datetime(begins))
    return edges
