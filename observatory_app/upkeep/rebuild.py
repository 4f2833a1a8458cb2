"""Remakes an agent's derived tables from its turns, while turns keep arriving and pages keep being read.

Each step is one transaction that also notes how far it got, so a rebuild that is killed goes on where it was.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from observatory_app.jobs.leases import Lease
from observatory_app.jobs.queue import enqueue
from observatory_app.jobs.tasks import task
from observatory_app.models import Agent, Job, ProviderEntry, Turn
from observatory_app.record.flags import flag_record
from observatory_app.record.pricing import price_record
from observatory_app.record.sections.turn import section_system_prompts
from observatory_app.storage.derived import (
    clear_turn_tables,
    derive_pending,
    drop_old_generations,
    fill_turn_tables,
    update_next_generation,
)
from observatory_app.storage.locks import agent_transaction, let_others_write
from observatory_app.storage.packing import outline_format
from observatory_app.storage.paging import TURN_ORDER, oldest_first
from observatory_app.storage.reads import read_record, with_contents
from observatory_app.storage.writes import store_outline
from observatory_app.text import times
from observatory_app.turns.records import Damage, TurnRecord

TURNS_PER_STEP = 200
# A step of unusually large turns ends early, so that it neither keeps writers waiting nor fills the memory.
_READING_SECONDS = 0.3

# It is called with the number of turns done, and the number in all.
Progress = Callable[[int, int], None]


@task("rebuild", lane="store")
def rebuild_agent(lease: Lease, agent_pk: int, progress: Progress = lambda *_: None) -> None:
    def after_step(done: int, total: int) -> None:
        progress(done, total)
        lease.check()
        let_others_write()

    with suppress(Agent.DoesNotExist):
        finish_rebuild(Agent.objects.get(pk=agent_pk), after_step)


@task("find unfinished rebuilds", every=times.MINUTE)
def queue_unfinished(lease: Lease) -> None:
    """A rebuild that is asked for just as the last one ends finds that one's job, which is then deleted."""
    for agent in Agent.objects.filter(rebuilt_to__isnull=False):
        enqueue(rebuild_agent, agent.pk, agent_pk=agent.pk)


def start_rebuild(agent: Agent, **_: Any) -> Job:
    """Queues a rebuild, unless one is under way. It also receives `totals_lost`."""
    with agent_transaction(agent.uuid) as locked:
        # The caller may go on to save its own copy of the agent.
        agent.rebuilt_to = locked.rebuilt_to = locked.rebuilt_to or [0, 0]
        locked.save(update_fields=["rebuilt_to"])
        return enqueue(rebuild_agent, agent.pk, agent_pk=agent.pk)


def finish_rebuild(agent: Agent, progress: Progress) -> None:
    """Several processes may call this at once; they share the steps."""
    turns = Turn.objects.filter(agent=agent)
    total = turns.count()
    done = total - oldest_first(turns, TURN_ORDER, tuple(agent.rebuilt_to or ())).count()
    while count := _take_step(agent):
        done += count
        progress(done, max(done, total))
    drop_old_generations(agent)
    with agent_transaction(agent.uuid):
        Agent.objects.filter(pk=agent.pk).update(needs_rebuild=False)


def _take_step(agent: Agent) -> int:
    """Returns the number of turns that it remade, which is 0 once the rebuild has ended."""
    with agent_transaction(agent.uuid) as agent:
        if agent.rebuilt_to is None:
            return 0
        derive_pending(agent)
        records, is_last = _read_next(agent)
        if records:
            _remake(agent, records)
        # The last step ends the rebuild itself, since a busy agent would have a new turn for every further one.
        if is_last:
            agent.generation, agent.rebuilt_to = agent.generation + 1, None
            agent.entry_count = ProviderEntry.objects.filter(agent=agent).count()
        agent.save()
    return len(records)


def _read_next(agent: Agent) -> tuple[list[TurnRecord], bool]:
    """Returns the next turns, and whether they are the last."""
    ahead = oldest_first(Turn.objects.filter(agent=agent), TURN_ORDER, tuple(agent.rebuilt_to or ()))
    deadline, records = time.monotonic() + _READING_SECONDS, list[TurnRecord]()
    for turn in with_contents(ahead)[: TURNS_PER_STEP + 1]:
        if len(records) == TURNS_PER_STEP or (records and time.monotonic() > deadline):
            return records, False
        records.append(read_record(turn))
    return records, True


def _remake(agent: Agent, records: list[TurnRecord]) -> None:
    for record in records:
        flags = record.turn.flags
        if record.damage in (None, Damage.OUTPUTS):
            _bring_up_to_date(record, agent.needs_rebuild)
        if changed := record.derive_columns() | ({"flags": record.turn.flags} if record.turn.flags != flags else {}):
            Turn.objects.filter(pk=record.turn.pk).update(**changed)
    clear_turn_tables(agent, [record.turn.pk for record in records])
    fill_turn_tables(agent, records)
    agent.rebuilt_to = [records[-1].turn.timestamp, records[-1].turn.pk]
    update_next_generation(agent, added=records, removed=[])


def _bring_up_to_date(record: TurnRecord, is_upgrade: bool) -> None:
    """The totals in use were counted from the old outline, so only an upgrade, which hides them, may change it."""
    if outline_format(record.turn.body) == 1:
        # Format 1 knew nothing of prices, nor of sections in a system prompt.
        section_system_prompts(record)
        price_record(record)
        store_outline(record)
    elif is_upgrade:
        # An earlier release may have priced a call by other rules, such as a local model at a hosted price.
        before = record.calls
        price_record(record)
        if record.calls != before:
            store_outline(record)
    flag_record(record)
