"""Totals by hour, day and all time, updated with each write, so that no report has to read every turn."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import add, or_, sub
from typing import NamedTuple

from django.db.models import Q
from pydantic_core import to_json

from observatory_app.models import Agent, Tally
from observatory_app.storage.bulk import insert_rows
from observatory_app.times import DAY, HOUR
from observatory_app.turns.records import TurnRecord

ALL_TIME = 2**62
# The prompt's own text is tallied like a provider, under a name that none can have.
TEMPLATE = ""


class Usage(NamedTuple):
    """One provider's totals. Stored as a list in this order; whole numbers, so that subtracting is exact."""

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


_TURNS, _PROMPT_TOKENS, _ENTRIES, _RUNS, _MICROSECONDS, _ERRORS, _EMPTY, _ENHANCED, _USED, _, _UNUSED, _ = range(12)


@dataclass
class Totals:
    statuses: Counter[str] = field(default_factory=Counter)
    actions: Counter[str] = field(default_factory=Counter)
    providers: dict[str, list[int]] = field(default_factory=dict)

    @classmethod
    def stored_in(cls, tally: Tally) -> "Totals":
        return cls(Counter(tally.statuses), Counter(tally.actions), tally.providers)

    @classmethod
    def of(cls, records: Iterable[TurnRecord]) -> "Totals":
        totals = cls()
        for record in records:
            totals._count(record)
        return totals

    def add(self, other: "Totals", *, negated: bool = False) -> None:
        for mine, theirs in ((self.statuses, other.statuses), (self.actions, other.actions)):
            (mine.subtract if negated else mine.update)(theirs)
        for name, numbers in other.providers.items():
            self.providers[name] = list(map(sub if negated else add, self._numbers(name), numbers))

    @property
    def usage(self) -> dict[str, Usage]:
        return {name: Usage(*numbers) for name, numbers in self.providers.items() if any(numbers)}

    def _numbers(self, name: str) -> list[int]:
        return self.providers.get(name) or self.providers.setdefault(name, list(Usage()))

    def _count(self, record: TurnRecord) -> None:
        self.statuses[record.turn.stored_status] += 1
        self.actions.update({*record.turn.actions, *record.turn.executed_actions})
        for name in {entry.provider_name for entry in record.entries}:
            self._numbers(name)[_TURNS] += 1
        for entry in record.entries:
            numbers = self.providers[entry.provider_name]
            numbers[_ENTRIES] += 1
            numbers[_RUNS] += entry.runs
            numbers[_MICROSECONDS] += round((entry.duration_ms or 0) * 1000)
            if entry.error:
                numbers[_ERRORS] += entry.runs
            elif not entry.text_length:
                numbers[_EMPTY] += 1
            if entry.enhanced:
                numbers[_ENHANCED] += 1
            if entry.reached_prompt is not None:
                at = _USED if entry.reached_prompt else _UNUSED
                numbers[at] += 1
                numbers[at + 1] += entry.tokens
        for call in record.calls:
            for section in call.sections:
                self._numbers(section.provider_name)[_PROMPT_TOKENS] += section.tokens
            self._numbers(TEMPLATE)[_PROMPT_TOKENS] += call.template_tokens


def update_tallies(agent: Agent, *, added: Sequence[TurnRecord], removed: Sequence[TurnRecord]) -> None:
    changes: dict[tuple[int, int], Totals] = {}
    for records, negated in ((added, False), (removed, True)):
        by_hour: dict[int, list[TurnRecord]] = {}
        for record in records:
            by_hour.setdefault(record.turn.timestamp // HOUR * HOUR, []).append(record)
        for hour, within in by_hour.items():
            change = Totals.of(within)
            for span in (HOUR, DAY, ALL_TIME):
                changes.setdefault((span, hour // span * span), Totals()).add(change, negated=negated)
    if not changes:
        return
    for tally in _tallies(agent, list(changes)):
        changes[tally.span, tally.start].add(Totals.stored_in(tally))
    rows = [
        (agent.pk, *key, _json(+totals.statuses), _json(+totals.actions), _json(totals.usage))
        for key, totals in changes.items()
    ]
    identity = ("agent_id", "span", "start")
    insert_rows(Tally, (*identity, "statuses", "actions", "providers"), rows, upsert_on=identity)
    if emptied := [key for key, totals in changes.items() if not totals.statuses.total()]:
        Tally.objects.filter(pk__in=[tally.pk for tally in _tallies(agent, emptied)]).delete()


def _tallies(agent: Agent, keys: list[tuple[int, int]]) -> Iterable[Tally]:
    by_span = (
        Q(agent=agent, span=span, start__in=[start for each, start in keys if each == span])
        for span in {span for span, _ in keys}
    )
    return Tally.objects.filter(reduce(or_, by_span))


def _json(counts: Mapping[str, object]) -> str:
    return to_json(dict(counts)).decode()
