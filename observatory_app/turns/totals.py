"""Adds turns up by status, action, provider, model, tag, user and room."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from operator import attrgetter

from observatory_app.models import Tally
from observatory_app.models.turns import UNITS_A_DOLLAR
from observatory_app.turns.records import Call, Entry, TurnRecord

Kind = Tally.Kind

# A prompt's own text is counted like a provider, under a name that no provider can have.
TEMPLATE = ""


@dataclass(slots=True)
class Counts:
    """Each counter is a column of Tally by the same name. They are whole numbers, so that subtracting is exact."""

    turns: int = 0
    prompt_tokens: int = 0
    entries: int = 0
    runs: int = 0
    microseconds: int = 0
    errors: int = 0
    empty: int = 0
    enhanced: int = 0
    used: int = 0
    used_tokens: int = 0
    unused: int = 0
    unused_tokens: int = 0
    partly_used: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: int = 0
    priced_calls: int = 0
    estimated_calls: int = 0
    unpriced_calls: int = 0
    timed_runs: int = 0

    @property
    def cost_usd(self) -> float | None:
        return self.cost / UNITS_A_DOLLAR if self.priced_calls else None

    @property
    def cost_a_turn(self) -> "Counts":
        """It keeps the counts of calls, which say whether the mean is an estimate or a lower bound."""
        return replace(self, cost=round(self.cost / max(self.turns, 1)))

    def add(self, other: "Counts", sign: int = 1) -> None:
        for counter, value in zip(COUNTERS, counter_values(other), strict=True):
            if value:
                setattr(self, counter, getattr(self, counter) + sign * value)


COUNTERS = tuple(counter.name for counter in fields(Counts))
counter_values = attrgetter(*COUNTERS)


class Totals:
    def __init__(self, records: Iterable[TurnRecord] = ()) -> None:
        self.by_kind: defaultdict[str, defaultdict[str, Counts]] = defaultdict(lambda: defaultdict(Counts))
        for record in records:
            self._count(record)

    def __iter__(self) -> Iterator[tuple[str, str, Counts]]:
        """Yields the kind, the name and the counts of everything that is not zero."""
        for kind, by_name in self.by_kind.items():
            yield from ((str(kind), name, counts) for name, counts in by_name.items() if any(counter_values(counts)))

    def add(self, other: "Totals", sign: int = 1) -> None:
        for kind, name, counts in other:
            self.by_kind[kind][name].add(counts, sign)

    def counter(self, kind: str, counter: str = "turns") -> Counter[str]:
        """Returns one counter's value for every name of this kind."""
        return +Counter({name: getattr(counts, counter) for name, counts in self.by_kind[kind].items()})

    @property
    def statuses(self) -> Counter[str]:
        return self.counter(Kind.STATUS)

    @property
    def actions(self) -> Counter[str]:
        return self.counter(Kind.ACTION)

    @property
    def providers(self) -> dict[str, Counts]:
        return {name: counts for kind, name, counts in self if kind == Kind.PROVIDER}

    def _count(self, record: TurnRecord) -> None:
        turn, providers = record.turn, self.by_kind[Kind.PROVIDER]
        self.by_kind[Kind.STATUS][turn.stored_status].turns += 1
        user = self.by_kind[Kind.USER][str(turn.entity_id or "")]
        user.turns += 1
        self.by_kind[Kind.ROOM][str(turn.room_id or "")].turns += 1
        for action in {*turn.actions, *turn.executed_actions}:
            self.by_kind[Kind.ACTION][action].turns += 1
        for tag in set(turn.tags):
            self.by_kind[Kind.TAG][tag].turns += 1
        for name in set(turn.providers):
            self.by_kind[Kind.ASKED][name].turns += 1
        for name in {*(entry.provider_name for entry in record.entries), *record.section_only_providers()}:
            providers[name].turns += 1
        for entry in record.entries:
            _count_entry(entry, providers[entry.provider_name])
        for model in {call.model for call in record.calls}:
            self.by_kind[Kind.MODEL][model].turns += 1
        for call in record.calls:
            _count_call(call, self.by_kind[Kind.MODEL][call.model])
            _count_call(call, user)
            tokens, rate = call.tokens_by_provider(), call.cost_of_input_token
            for name, count in (*tokens.items(), (TEMPLATE, call.tokens - tokens.total())):
                providers[name].prompt_tokens += count
                providers[name].unpriced_calls += call.is_unpriced and count > 0
                if rate is not None:
                    providers[name].cost += round(count * rate * UNITS_A_DOLLAR)
                    providers[name].priced_calls += 1


def _count_call(call: Call, counts: Counts) -> None:
    counts.prompt_tokens += call.tokens
    counts.cached_tokens += call.cached_tokens or 0
    counts.output_tokens += call.tokens_out
    counts.cost += call.cost_units
    counts.priced_calls += call.cost_usd is not None
    counts.estimated_calls += call.cost_source == "estimate"
    counts.unpriced_calls += call.is_unpriced


def _count_entry(entry: Entry, counts: Counts) -> None:
    counts.entries += 1
    counts.runs += entry.runs
    counts.timed_runs += 0 if entry.duration_ms is None else entry.runs
    counts.microseconds += round((entry.duration_ms or 0) * 1000)
    if entry.error:
        counts.errors += entry.runs
    elif entry.is_empty:
        counts.empty += 1
    if entry.enhanced:
        counts.enhanced += 1
    if entry.reached_prompt:
        counts.used += 1
        counts.used_tokens += entry.tokens
        counts.partly_used += entry.partly_used
    elif entry.reached_prompt is False:
        counts.unused += 1
        counts.unused_tokens += entry.tokens
