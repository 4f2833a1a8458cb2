"""One side of a comparison: the turns with one model, room or value of a metadata key, and an even sample of them."""

from collections import Counter
from collections.abc import Collection, Hashable
from functools import cached_property
from typing import NamedTuple

from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet, TextField
from django.db.models.functions import Cast, Coalesce

from observatory_app.explain.sources.samples import Scope, scattered
from observatory_app.models import Agent, Status, Tally, Turn
from observatory_app.models.flags import is_bad
from observatory_app.models.turns import (
    ENVIRONMENT,
    INDEXED_KEYS,
    are_indexed,
    has_label,
    has_metadata,
    has_status,
    labelled,
    metadata_label,
)
from observatory_app.notice.timings import to_time
from observatory_app.notice.usage import whole_usage
from observatory_app.storage.periods import statuses_between, totals_between, turns_between
from observatory_app.text import times
from observatory_app.text.ids import parse_sender_id, typed_id
from observatory_app.turns.chat import TOOL_PREFIX
from observatory_app.turns.totals import Counts, Totals

MODEL, ROOM, METADATA = "model", "room", "metadata."
# The turns that name no environment are an environment of their own, whose value is empty.
BY_ENVIRONMENT, NO_ENVIRONMENT = METADATA + ENVIRONMENT, "no environment"
# With this many, a share is good to about two points either way.
SAMPLED_TURNS = 2_000
# No index leads to a model or to most keys, so up to this many turns are tried, to find enough of a rare one.
MOST_TRIED, _ENOUGH = 20_000, 500
_FEW_USERS, _MANY_NAMELESS = 2, 10
_FAILED = (Status.FAILED, Status.TIMEOUT)


class Row(NamedTuple):
    pk: int
    timestamp: int
    party: str | None
    user: str | None
    has_failed: bool
    is_bad: bool
    is_rated: bool
    is_scored: bool
    is_checked: bool
    flags: int
    duration_ms: float | None
    prompt_tokens: int
    cost: float | None
    unpriced_calls: int
    estimated_calls: int
    actions: list[str]
    executed_actions: list[str]
    labels: str

    @property
    def is_judged(self) -> bool:
        return self.is_rated or self.is_scored

    @property
    def tool_steps(self) -> list[str]:
        """The provider names of the tools that ran as steps."""
        marked = (name for name in labelled(self.labels, "ran") if name.startswith(TOOL_PREFIX))
        return [*marked, *labelled(self.labels, "tool")]

    @property
    def conversation(self) -> Hashable:
        """A room may go on for years, so each hour of it counts as a conversation, as it does for findings."""
        return (self.party, self.timestamp // times.HOUR) if self.party else self.pk


_COMPUTED = {
    "party": Cast(Coalesce("room_id", "entity_id"), TextField()),
    "is_bad": ExpressionWrapper(is_bad(), BooleanField()),
    "user": Cast("entity_id", TextField()),
    "is_rated": ExpressionWrapper(Q(rating__isnull=False), BooleanField()),
    "is_checked": ExpressionWrapper(Q(checked_at__isnull=False), BooleanField()),
}


def checked_by(by: str) -> str:
    if by not in (MODEL, ROOM) and not (by.startswith(METADATA) and by != METADATA and "=" not in by):
        raise ValueError("must be model, room or metadata.KEY, such as metadata.release")
    return by


class Side:
    def __init__(self, agent: Agent, scope: Scope, by: str, value: str) -> None:
        """It raises a ValueError if the value cannot be a room's id."""
        self.agent, self.value, self._by = agent, value, by
        self.key = by.removeprefix(METADATA) if by.startswith(METADATA) else ""
        own = [metadata_label(self.key, value)] if self.key else []
        self._scope = scope._replace(metadata=[*scope.metadata, *own])
        self._indexed = [pair for pair in self._scope.metadata if are_indexed([pair])]
        self._in_room = Q(room_id=typed_id(value, parse_sender_id)) if by == ROOM else Q()
        self._unindexed = has_metadata(pair for pair in self._scope.metadata if pair not in self._indexed)
        self._unindexed &= has_label(MODEL, value) if by == MODEL else Q()

    @property
    def name(self) -> str:
        """A value such as "true" or "3" says nothing without its key."""
        if self.key and self.key not in INDEXED_KEYS:
            return metadata_label(self.key, self.value)
        return self.value or NO_ENVIRONMENT

    @cached_property
    def users(self) -> int:
        return len({row.user for row in self.rows if row.user})

    @cached_property
    def has_many_users(self) -> bool:
        """Conversations without a user may each be another's."""
        nameless = {row.conversation for row in self.rows if not row.user}
        return self.users > _FEW_USERS or len(nameless) >= _MANY_NAMELESS

    @property
    def rows(self) -> list[Row]:
        return self._sample[0]

    @property
    def is_whole(self) -> bool:
        return self._sample[1] == 1

    @property
    def is_tallied(self) -> bool:
        return not (self._in_room or self._unindexed)

    @cached_property
    def sizes(self) -> Counter[Hashable]:
        """The number of the sample's turns in each conversation."""
        return Counter(row.conversation for row in self.rows)

    @cached_property
    def turns(self) -> int:
        if self.is_whole or not self.has_exact_turns:
            return self.scaled(len(self.rows))
        return self._with_model if self._by == MODEL else self._pool_size

    @property
    def has_exact_turns(self) -> bool:
        return self.is_whole or are_indexed(self._scope.metadata)

    @cached_property
    def failed(self) -> int:
        if self.is_tallied:
            return sum(self._statuses[status] for status in _FAILED)
        return self.of_all(sum(bool(row.has_failed) for row in self.rows))

    @cached_property
    def usage(self) -> Counts:
        """It has the cost of whole turns, also of one that called another model too."""
        if self.is_tallied:
            return whole_usage(self._totals(Tally.Kind.STATUS, Tally.Kind.MODEL))
        summed = ("prompt_tokens", "cost", "unpriced_calls", "estimated_calls")
        sums = {name: self.of_all(sum(getattr(row, name) or 0 for row in self.rows)) for name in summed}
        return Counts(**sums, turns=self.turns, priced_calls=sum(row.cost is not None for row in self.rows))

    def scaled(self, amount: float) -> int:
        return round(amount / self._sample[1])

    def of_all(self, amount: float) -> int:
        """Returns what all the turns would come to, if the sample comes to this amount."""
        return round(amount * self.turns / len(self.rows)) if self.rows else 0

    def among(self, keys: Collection[int]) -> list[Row]:
        """Returns those of these turns that are the side's, be they in the sample or not."""
        if self.is_whole or not keys:
            return [row for row in self.rows if row.pk in keys]
        # The keys are the agent's own. Naming the agent would lead SQLite to walk one of its indexes.
        turns = Turn.objects.filter(has_metadata(self._indexed), self._in_room, self._unindexed, pk__in=keys)
        since, until = self._scope.since or 0, self._scope.until
        return [row for row in _read(turns) if since <= row.timestamp and (until is None or row.timestamp < until)]

    def drawn(self, count: int) -> Scope:
        """Returns a smaller sample, of the turns that called a model."""
        rows = sorted((row for row in self.rows if row.prompt_tokens), key=lambda row: scattered(row.pk))[:count]
        return Scope(matches=Turn.objects.filter(pk__in=[row.pk for row in rows]))

    @cached_property
    def _sample(self) -> tuple[list[Row], float]:
        """The rows, and the part of all turns that they were drawn from."""
        size = self._to_try(self._with_model / max(self._pool_size, 1)) if self._by == MODEL else SAMPLED_TURNS
        rows = self._tried(size)
        is_short = self._unindexed and len(rows) < _ENOUGH / 2 and size < self._pool_size
        if is_short and (more := self._to_try(len(rows) / size)) > size:
            size, rows = more, self._tried(more)
        return rows, min(size / max(self._pool_size, 1), 1)

    def _to_try(self, share: float) -> int:
        """Returns how many turns to try if this share of them are the side's. A small store is read whole."""
        if self._pool_size <= MOST_TRIED and share * self._pool_size <= SAMPLED_TURNS:
            return MOST_TRIED
        return max(min(round(_ENOUGH / share) if share else MOST_TRIED, MOST_TRIED), SAMPLED_TURNS)

    @cached_property
    def _with_model(self) -> int:
        return self._totals(Tally.Kind.MODEL).counter(Tally.Kind.MODEL)[self.value]

    def _tried(self, size: int) -> list[Row]:
        return _read(to_time(self._pool, self._pool_size, size).filter(self._unindexed))

    @property
    def _pool(self) -> QuerySet[Turn]:
        """The turns that an index leads to."""
        return turns_between(
            self.agent, self._scope.since, self._scope.until, self._indexed, leads=not self._in_room
        ).filter(self._in_room)

    @cached_property
    def _pool_size(self) -> int:
        return self._pool.count() if self._in_room else self._statuses.total()

    @cached_property
    def _statuses(self) -> Counter[str]:
        return statuses_between([self.agent], self._scope.since, self._scope.until, metadata=self._indexed)[
            self.agent.pk
        ]

    def _totals(self, *kinds: str) -> Totals:
        return totals_between(self.agent, self._scope.since, self._scope.until, kinds=kinds, metadata=self._indexed)


def _read(turns: QuerySet[Turn]) -> list[Row]:
    # Whether a running turn has timed out depends on the time now.
    computed = _COMPUTED | {"has_failed": ExpressionWrapper(has_status(*_FAILED), BooleanField())}
    return [Row(*values) for values in turns.values_list(*(computed.get(name, name) for name in Row._fields))]
