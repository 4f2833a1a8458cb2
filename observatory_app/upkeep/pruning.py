"""The two kinds of retention: a rolling window of provider entries, and an age limit on turns that are not pinned."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from observatory_app.jobs.leases import Lease
from observatory_app.jobs.tasks import task
from observatory_app.models import Agent, ProviderEntry, Turn
from observatory_app.storage.catching_up import catch_up_all
from observatory_app.storage.files import UPGRADE_COPY_KEPT_FOR, delete_upgrade_copies
from observatory_app.storage.locks import agent_transaction, let_others_write
from observatory_app.storage.window import drop_oldest_entries
from observatory_app.storage.words import WORD_TABLES
from observatory_app.storage.writes import remove_turns
from observatory_app.text import times

# Each step is its own transaction, so that other writers can run between steps.
TURNS_PER_STEP = 200
ENTRIES_PER_STEP = 5_000
_STEPS_AFTER_BATCH = 30


@dataclass
class Pruned:
    turns: int = 0
    entries: int = 0


def prune_after_batch(agent: Agent, **_: Any) -> None:
    """Receives `batch_recorded`. A backlog, as when a limit has just been lowered, is left to later calls."""
    prune_agent(agent, steps=_STEPS_AFTER_BATCH)


@task("prune", every=times.MINUTE)
def prune_every_agent(lease: Lease) -> None:
    """Prunes every agent, so that the age limit also reaches those that have stopped writing."""
    catch_up_all()
    for agent in Agent.objects.all():
        with suppress(Agent.DoesNotExist):
            prune_agent(agent, progress=lambda _: lease.check())
    for table in WORD_TABLES:
        with suppress(Agent.DoesNotExist):
            table.expire()
    delete_upgrade_copies(older_than=UPGRADE_COPY_KEPT_FOR)


def prune_agent(
    agent: Agent, *, steps: float = float("inf"), progress: Callable[[Pruned], None] | None = None
) -> Pruned:
    pruned = Pruned()
    while steps > 0 and (_excess_entries(agent) or _expired(agent).exists()):
        if pruned.turns or pruned.entries:
            let_others_write()
        with agent_transaction(agent.uuid) as agent:
            entries_before = agent.entry_count
            removed = remove_turns(agent, _expired(agent)[:TURNS_PER_STEP]) if agent.age_limit_days else []
            if len(removed) < TURNS_PER_STEP:
                drop_oldest_entries(agent, min(_excess_entries(agent), ENTRIES_PER_STEP))
        pruned.turns += len(removed)
        pruned.entries += entries_before - agent.entry_count
        steps -= 1
        if progress:
            progress(pruned)
    return pruned


def due_for_pruning(agent: Agent) -> Pruned:
    """Returns what `prune_agent` would remove."""
    expired = _expired(agent)
    in_expired = ProviderEntry.objects.filter(turn__in=expired).count()
    return Pruned(expired.count(), max(in_expired, _excess_entries(agent)))


def clear_entries(agent: Agent) -> int:
    """Empties the window. It drops only as many entries as there were at the start, so new ones cannot prolong it."""
    wanted, cleared = agent.entry_count, 0
    while cleared < wanted:
        with agent_transaction(agent.uuid) as agent:
            dropped = drop_oldest_entries(agent, min(wanted - cleared, ENTRIES_PER_STEP))
        if not dropped:
            break
        cleared += dropped
        let_others_write()
    return cleared


def delete_agent(agent: Agent) -> int:
    """Deletes the agent with all its turns, and returns the number of turns."""
    deleted = 0
    while True:
        with agent_transaction(agent.uuid) as locked:
            removed = remove_turns(locked, Turn.objects.filter(agent=locked).order_by("timestamp")[:TURNS_PER_STEP])
            if not removed:
                locked.delete()
                return deleted
        deleted += len(removed)
        let_others_write()


def _excess_entries(agent: Agent) -> int:
    return max(agent.entry_count - agent.entry_limit, 0) if agent.entry_limit else 0


def _expired(agent: Agent) -> QuerySet[Turn]:
    if not agent.age_limit_days:
        return Turn.objects.none()
    cutoff = max(times.now() - agent.age_limit_days * times.DAY, 0)
    return Turn.objects.filter(agent=agent, timestamp__lt=cutoff, pin=None).order_by("timestamp")
