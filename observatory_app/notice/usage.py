"""Tokens, cost and time by day, model or user."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta, tzinfo
from uuid import UUID

from django.db.models import Count, Max, OuterRef, QuerySet, Subquery, Sum, TextField
from django.db.models.functions import Cast

from observatory_app.explain.sources.samples import Scope
from observatory_app.models import Agent, Tally, Turn
from observatory_app.models.turns import as_id
from observatory_app.notice.timings import Timings, to_time
from observatory_app.storage.paging import TURN_ORDER, newest_first
from observatory_app.storage.periods import tallies_between, totals_between, totals_of
from observatory_app.storage.reads import read_outline, with_outlines
from observatory_app.storage.tallies import ALL_TIME, SPANS_OF, sum_tallies
from observatory_app.text import times
from observatory_app.turns.totals import Counts, Totals

# The users share this sample, so it is larger than that of a day or a model.
TIMED_BY_USER = 10_000
_KINDS = (Tally.Kind.STATUS, Tally.Kind.MODEL)
_SUMMED = ("prompt_tokens", "cached_tokens", "output_tokens", "cost", "unpriced_calls", "estimated_calls")
# A turn does not say how many of its calls have a price, but any number above 0 makes the cost known.
_SUMS = {"turns": Count("pk"), "priced_calls": Count("cost")} | {column: Sum(column) for column in _SUMMED}


@dataclass
class UsageRow:
    key: str | None
    counts: Counts
    name: str = ""
    took: Timings = field(default_factory=Timings)
    # A day has its bounds here, narrowed to the period.
    bounds: tuple[int, int] | None = None


def whole_usage(totals: Totals) -> Counts:
    counts = Counts()
    for each in totals.by_kind[Tally.Kind.MODEL].values():
        counts.add(each)
    counts.turns = totals.statuses.total()
    return counts


class Usage:
    """A scope that has no tallies is added up turn by turn."""

    def __init__(self, agent: Agent, scope: Scope) -> None:
        self._agent, self._scope = agent, scope
        self._since, self._until = scope.since or 0, ALL_TIME if scope.until is None else scope.until

    def in_all(self, timed_by: Sequence[UsageRow] = ()) -> UsageRow:
        """Rows that share a sample of all the turns, as users do, save it from drawing its own."""
        whole = self._between(None, self._since, self._until, timed=not timed_by)
        for row in timed_by:
            whole.took.durations.update(row.took.durations)
        return whole

    def by_day(self, zone: tzinfo) -> Iterator[UsageRow]:
        """Yields the days that have turns, newest first."""
        until = self._until
        while latest := self._latest_before(until):
            midnight = datetime.combine(times.to_datetime(latest).astimezone(zone).date(), time(), zone)
            start, end = (times.from_datetime(midnight + timedelta(days=days)) for days in (0, 1))
            yield self._between(midnight.date().isoformat(), max(start, self._since), min(end, until))
            until = min(start, latest)

    def by_model(self, *, timed: bool = True) -> list[UsageRow]:
        """The times are those of its calls, and finding them takes most of the work."""
        turns = self._turns(self._since, self._until)
        totals = self._tallied(self._since, self._until) if self._scope.is_tallied else totals_of(turns)
        rows = {name: UsageRow(name, counts) for kind, name, counts in totals if kind == Tally.Kind.MODEL}
        sample = with_outlines(to_time(turns, totals.statuses.total())) if timed else ()
        for call in itertools.chain.from_iterable(read_outline(turn).calls for turn in sample):
            if call.model in rows:
                rows[call.model].took.add(call.duration_ms)
        return _most_expensive_first(rows.values())

    def by_user(self) -> list[UsageRow]:
        """The times are from a sample, so a user with few turns among very many may have none."""
        by_user, names = self._users()
        rows = {key: UsageRow(key or None, counts, names.get(key) or "") for key, counts in by_user.items()}
        # Making a UUID of every turn's user would take longer than the query.
        by_digits = {key.replace("-", ""): row for key, row in rows.items()}
        count = sum(counts.turns for counts in by_user.values())
        sample = to_time(self._turns(self._since, self._until), count, TIMED_BY_USER)
        for user, name, duration in sample.values_list(Cast("entity_id", TextField()), "entity_name", "duration_ms"):
            if row := by_digits.get((user or "").replace("-", "")):
                row.took.add(duration)
                row.name = row.name or (name if user else "")
        return _most_expensive_first(rows.values())

    def _users(self) -> tuple[dict[str, Counts], dict[str, str]]:
        """Returns each user's counts and name. Users are tallied by the day, so up to two days' turns are read."""
        spans = SPANS_OF[Tally.Kind.USER] if self._scope.is_tallied else ()
        tallies, ends = tallies_between(
            self._since, self._until, self._scope.metadata, spans, agent=self._agent, kind=Tally.Kind.USER
        )
        latest = newest_first(Turn.objects.filter(agent=self._agent, entity_id=as_id(OuterRef("name"))), TURN_ORDER)
        by_user = sum_tallies(tallies, tuple(_SUMS)).by_kind[Tally.Kind.USER]
        named = tallies.values("name").annotate(label=Max(Subquery(latest.values("entity_name")[:1])))
        names = dict(named.values_list("name", "label"))
        for since, until in ends:
            groups = self._turns(since, until).values_list(Cast("entity_id", TextField()))
            for key, name, *sums in groups.annotate(Max("entity_name"), *_SUMS.values()):
                key = str(UUID(key)) if key else ""
                by_user[key].add(_counts(sums))
                names[key] = names.get(key) or (name if key else "")
        return by_user, names

    def _between(self, key: str | None, since: int, until: int, *, timed: bool = True) -> UsageRow:
        turns = self._turns(since, until)
        if self._scope.is_tallied:
            counts = whole_usage(self._tallied(since, until))
        else:
            counts = _counts(turns.aggregate(*_SUMS.values()).values())
        row = UsageRow(key, counts, bounds=(since, until))
        for duration in to_time(turns, counts.turns).values_list("duration_ms", flat=True) if timed else ():
            row.took.add(duration)
        return row

    def _latest_before(self, until: int) -> int | None:
        return newest_first(self._turns(self._since, until), TURN_ORDER).values_list("timestamp", flat=True).first()

    def _turns(self, since: int, until: int) -> QuerySet[Turn]:
        return self._scope._replace(since=since, until=until).turns(self._agent)

    def _tallied(self, since: int, until: int) -> Totals:
        return totals_between(self._agent, since, until, kinds=_KINDS, metadata=self._scope.metadata)


def _counts(sums: Iterable[float | None]) -> Counts:
    return Counts(**{counter: round(total or 0) for counter, total in zip(_SUMS, sums, strict=True)})


def _most_expensive_first(rows: Iterable[UsageRow]) -> list[UsageRow]:
    return sorted(rows, key=lambda row: (-row.counts.cost, -row.counts.prompt_tokens, row.key or ""))
