"""Writes to an agent's turns run one at a time, which keeps its totals exact."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TypeVar
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ObjectDoesNotExist
from django.db import OperationalError, connection, transaction

from observatory_app.models import Agent
from observatory_app.models.visibility import may_see, seeing_every_agent
from observatory_app.storage import rows

T = TypeVar("T")

_sqlite_writer = threading.RLock()
_planners: dict[UUID, "threading.RLock"] = {}


def find_agent(agent_id: UUID, *, lock: bool = False) -> Agent | None:
    return rows.find_one(Agent, lock=lock, uuid=agent_id) if may_see(agent_id) else None


@contextmanager
def agent_transaction(agent_id: UUID, *, create: bool = False) -> Iterator[Agent]:
    """Locks the agent. Without `create` it raises Agent.DoesNotExist, so that no job brings a deleted agent back."""
    with sqlite_write_queue(), transaction.atomic():
        if connection.vendor == "postgresql":
            # Behind a connection pooler, only a setting made inside the transaction is sure to apply to it.
            with connection.cursor() as cursor:
                cursor.execute(f"SET LOCAL lock_timeout = '{settings.OBSERVATORY_BUSY_SECONDS}s'")
        if not (agent := find_agent(agent_id, lock=True)):
            if not (create and may_see(agent_id)):
                raise Agent.DoesNotExist
            agent = Agent.objects.select_for_update().get_or_create(uuid=agent_id)[0]
        agent.revision += 1
        rows.update(agent, "revision")
        # A write must come out the same whoever asked for it, and a row whose turn has just gone leads to no agent.
        with seeing_every_agent():
            yield agent


@contextmanager
def planned_transaction(
    agent_id: UUID, plan: Callable[[Agent], T], *, create: bool = False
) -> Iterator[tuple[Agent, T]]:
    """Is like `agent_transaction`, and also gives what `plan` returned, which may read but must not write.

    SQLite has one lock for all agents, so there `plan` runs before it is taken. It runs again under the lock if
    anything was written to the agent meanwhile.
    """
    if connection.vendor != "sqlite":
        with agent_transaction(agent_id, create=create) as agent:
            yield agent, plan(agent)
        return
    # Two requests for one agent would otherwise spoil each other's plans.
    with _waiting_for(_planners.setdefault(agent_id, threading.RLock())):
        by_revision: dict[int, T] = {}
        with suppress(ObjectDoesNotExist):
            if unlocked := find_agent(agent_id):
                by_revision[unlocked.revision + 1] = plan(unlocked)
        with agent_transaction(agent_id, create=create) as agent:
            yield agent, by_revision[agent.revision] if agent.revision in by_revision else plan(agent)


@contextmanager
def sqlite_write_queue() -> Iterator[None]:
    """Queues this process's writers on a lock, because SQLite's own sleep-and-retry wait can starve a thread."""
    with _waiting_for(_sqlite_writer) if connection.vendor == "sqlite" else nullcontext():
        yield


@contextmanager
def _waiting_for(lock: "threading.RLock") -> Iterator[None]:
    if not lock.acquire(timeout=settings.OBSERVATORY_BUSY_SECONDS):
        raise OperationalError("database is locked")
    try:
        yield
    finally:
        lock.release()


def let_others_write() -> None:
    """Pauses between the steps of a long job, because another process only retries SQLite's lock now and then."""
    if connection.vendor == "sqlite":
        time.sleep(0.02)
