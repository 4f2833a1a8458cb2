"""Rewrites the store without its free space, which also removes every trace of deleted rows. Writers wait meanwhile."""

from collections.abc import Callable
from functools import partial

import tenacity
from django.apps import apps
from django.conf import settings
from django.db import OperationalError, connection, transaction

from observatory_app.jobs.leases import Lease
from observatory_app.jobs.queue import enqueue
from observatory_app.jobs.tasks import task
from observatory_app.storage.files import delete_upgrade_copies
from observatory_app.storage.locks import sqlite_write_queue
from observatory_app.text import times

_PATIENCE_SECONDS = 600
_LOG_WAIT_MS = 500
_GATHERING_MS = 2_000

Progress = Callable[[str], None]


def compact_store(progress: Progress) -> None:
    """Each step waits for its turn among the writers, readers and backups of other processes."""
    patiently = tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: isinstance(error, OperationalError) and "lock" in str(error)),
        wait=tenacity.wait_random_exponential(0.1, max=3),
        stop=tenacity.stop_after_delay(_PATIENCE_SECONDS),
        before_sleep=lambda _: progress("Waiting for the database, which others are using"),
        reraise=True,
    )
    for step in _steps():
        progress("Rewriting the store's files")
        patiently(step)


def remove_deleted_words(progress: Progress) -> None:
    """On PostgreSQL this is left to its own vacuum, because rewriting a table there stops readers too."""
    delete_upgrade_copies()
    if connection.vendor == "sqlite":
        transaction.on_commit(partial(compact_store, progress))


def remove_deleted_words_soon() -> None:
    """Those that ask within the same few seconds share one job, which begins only after them."""
    due_at = (times.now() // _GATHERING_MS + 2) * _GATHERING_MS
    enqueue(remove_words_later, due_at, due_at=due_at)


@task("remove-deleted-words", lane="store")
def remove_words_later(lease: Lease) -> None:
    remove_deleted_words(lambda _: lease.check())


def _steps() -> list[Callable[[], None]]:
    if connection.vendor == "sqlite":
        # FTS5 only marks a row as deleted. Merging its segments is what removes the words.
        merge_index = "INSERT INTO observatory_search(observatory_search) VALUES ('optimize')"
        return [partial(_execute, merge_index), partial(_execute, "VACUUM"), _empty_log]
    models = (model for app in ("observatory_app", "timeline_app") for model in apps.get_app_config(app).get_models())
    tables = (connection.ops.quote_name(model._meta.db_table) for model in models)
    return [partial(_execute, f"VACUUM (FULL, ANALYZE) {table}") for table in tables]


def _execute(statement: str) -> None:
    with sqlite_write_queue(), connection.cursor() as cursor:
        cursor.execute(statement)


def _empty_log() -> None:
    """This fails at once while another connection checkpoints. Writers wait while it waits for a reader."""
    with sqlite_write_queue(), connection.cursor() as cursor:
        cursor.execute(f"PRAGMA busy_timeout = {_LOG_WAIT_MS}")
        try:
            is_blocked = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {1000 * settings.OBSERVATORY_BUSY_SECONDS}")
    if is_blocked:
        raise OperationalError("a long read, such as a backup, has the log locked")
