"""The tables that are derived from the turns. Recording, pruning and rebuilding keep every registered one right.

A new turn is pending until `derive_pending` has put it into them. Until then it costs them nothing to change.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from django.db.models import F, QuerySet

from observatory_app.models import Agent, RunningTotal, Turn
from observatory_app.storage.locks import agent_transaction, let_others_write
from observatory_app.storage.reads import read_record, with_contents
from observatory_app.storage.window import drop_oldest_entries
from observatory_app.turns.records import TurnRecord


class TurnTable(NamedTuple):
    """A table in which each row belongs to one turn."""

    fill: Callable[[Agent, Sequence[TurnRecord]], None]
    clear: Callable[[Agent, Sequence[int]], object]


class TotalsChange(NamedTuple):
    agent: Agent
    generation: int
    added: Sequence[TurnRecord]
    removed: Sequence[TurnRecord]
    # These are all the turns that this generation counts.
    counted: QuerySet[Turn]


class TotalsTable(NamedTuple):
    """A table in which each row sums up many turns."""

    models: Sequence[type[RunningTotal]]
    update: Callable[[TotalsChange], None]


TURN_TABLES: list[TurnTable] = []
TOTALS_TABLES: list[TotalsTable] = []

_ROWS_PER_STEP = 5_000


def derive_pending(agent: Agent, at_hand: Sequence[TurnRecord] = ()) -> None:
    """The caller holds the agent's lock, and saves the agent. The turns `at_hand` need not be read again."""
    pending, limit, entries_before = set(agent.pending_turns), agent.pending_entry_limit, agent.entry_count
    agent.pending_turns, agent.pending_entry_limit = [], 0
    records = [record for record in at_hand if record.turn.pk in pending]
    if others := pending - {record.turn.pk for record in records}:
        records += map(read_record, with_contents(Turn.objects.filter(pk__in=others)))
    # Of two turns of one moment, the later one gives a user or a room its name.
    records.sort(key=lambda record: record.turn.pk)
    fill_turn_tables(agent, records)
    update_totals(agent, added=records, removed=[])
    # This makes room for their own entries. A backlog, as from a lowered limit, is left to the pruning.
    if limit:
        drop_oldest_entries(agent, max(agent.entry_count - max(limit, entries_before), 0))


def fill_turn_tables(agent: Agent, records: Sequence[TurnRecord]) -> None:
    if derived := _without_pending(agent, records):
        for table in TURN_TABLES:
            table.fill(agent, derived)


def clear_turn_tables(agent: Agent, turn_ids: Sequence[int]) -> None:
    for table in TURN_TABLES:
        table.clear(agent, turn_ids)


def update_totals(agent: Agent, *, added: Sequence[TurnRecord], removed: Sequence[TurnRecord]) -> None:
    added, removed = _without_pending(agent, added), _without_pending(agent, removed)
    if not (added or removed):
        return
    _apply(TotalsChange(agent, agent.generation, added, removed, _derived_turns(agent)))
    if agent.rebuilt_to is not None:
        update_next_generation(agent, added=added, removed=removed)


def update_next_generation(agent: Agent, *, added: Sequence[TurnRecord], removed: Sequence[TurnRecord]) -> None:
    """Counts only the turns that the rebuild has passed. It will count the others itself when it reaches them."""
    timestamp, pk = agent.rebuilt_to or (0, 0)

    def passed(records: Sequence[TurnRecord]) -> list[TurnRecord]:
        return [record for record in records if (record.turn.timestamp, record.turn.pk) <= (timestamp, pk)]

    counted = _derived_turns(agent).filter(timestamp__lte=timestamp).exclude(timestamp=timestamp, pk__gt=pk)
    _apply(TotalsChange(agent, agent.generation + 1, passed(added), passed(removed), counted))


def drop_old_generations(agent: Agent) -> None:
    for model in (model for table in TOTALS_TABLES for model in table.models):
        old = model.all_generations.filter(agent=agent, generation__lt=F("agent__generation"))
        while keys := list(old.values_list("pk", flat=True)[:_ROWS_PER_STEP]):
            with agent_transaction(agent.uuid):
                model.all_generations.filter(pk__in=keys).delete()
            let_others_write()


def _derived_turns(agent: Agent) -> QuerySet[Turn]:
    return Turn.objects.filter(agent=agent).exclude(pk__in=agent.pending_turns)


def _without_pending(agent: Agent, records: Sequence[TurnRecord]) -> list[TurnRecord]:
    pending = set(agent.pending_turns)
    return [record for record in records if record.turn.pk not in pending]


def _apply(change: TotalsChange) -> None:
    if change.added or change.removed:
        for table in TOTALS_TABLES:
            table.update(change)
