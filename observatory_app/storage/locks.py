"""Writes to an agent's turns run one at a time, which keeps its totals exact."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.conf import settings
from django.db import OperationalError, connection, transaction

from observatory_app.models import Agent

_sqlite_writer = threading.RLock()


@contextmanager
def agent_transaction(agent_id: UUID, *, create: bool = False) -> Iterator[Agent]:
    """Locks the agent. Without `create` it raises Agent.DoesNotExist, so that no job brings a deleted agent back."""
    with sqlite_write_queue(), transaction.atomic():
        if connection.vendor == "postgresql":
            # Behind a connection pooler, only a setting made inside the transaction is sure to apply to it.
            with connection.cursor() as cursor:
                cursor.execute(f"SET LOCAL lock_timeout = '{settings.OBSERVATORY_BUSY_SECONDS}s'")
        agents = Agent.objects.select_for_update()
        yield agents.get_or_create(uuid=agent_id)[0] if create else agents.get(uuid=agent_id)


@contextmanager
def sqlite_write_queue() -> Iterator[None]:
    """Queues this process's writers on a lock, because SQLite's own sleep-and-retry wait can starve a thread."""
    if connection.vendor != "sqlite":
        yield
        return
    if not _sqlite_writer.acquire(timeout=settings.OBSERVATORY_BUSY_SECONDS):
        raise OperationalError("database is locked")
    try:
        yield
    finally:
        _sqlite_writer.release()


def let_others_write() -> None:
    """Pauses between the steps of a long job, because another process only retries SQLite's lock now and then."""
    if connection.vendor == "sqlite":
        time.sleep(0.02)
