"""Measures, copies and compacts the store on disk."""

import os
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import tenacity
from django.apps import apps
from django.conf import settings
from django.db import OperationalError, connection


def store_bytes() -> int:
    if connection.vendor == "sqlite":
        path: Path = settings.SQLITE_PATH
        return sum(file.stat().st_size for file in (path, Path(f"{path}-wal")) if file.exists())
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_database_size(current_database())")
        return int(cursor.fetchone()[0])


def copy_store(target: Path, progress: Callable[[int, int], None] | None = None) -> None:
    """Writes a consistent copy of the SQLite store. `target` appears only once the copy is complete."""
    handle, partial = tempfile.mkstemp(dir=target.parent, prefix=f"{target.name}.", suffix=".partial")
    os.close(handle)
    try:
        source = sqlite3.connect(connection.settings_dict["NAME"], uri=True, isolation_level=None)
        with closing(source), closing(sqlite3.connect(partial)) as copy:
            # An open read holds one snapshot; without it, every write would restart the copy.
            source.execute("BEGIN")
            source.execute("SELECT count(*) FROM sqlite_master").fetchone()
            source.backup(
                copy, pages=25_000, progress=lambda _, left, total: progress and progress(total - left, total)
            )
            copy.execute("PRAGMA journal_mode=DELETE")
        Path(partial).replace(target)
    finally:
        Path(partial).unlink(missing_ok=True)


def compact_store() -> None:
    """Rewrites the store without its free space, and so without any trace of deleted rows. Writers have to wait."""
    with connection.cursor() as cursor:
        if connection.vendor != "sqlite":
            for model in (
                m for app in ("observatory_app", "timeline_app") for m in apps.get_app_config(app).get_models()
            ):
                cursor.execute(f"VACUUM (FULL, ANALYZE) {connection.ops.quote_name(model._meta.db_table)}")
            return
        # FTS5 only marks a row as deleted; merging its segments is what removes the words.
        cursor.execute("INSERT INTO observatory_search(observatory_search) VALUES ('optimize')")
        cursor.execute("VACUUM")
    _empty_log()


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(OperationalError), stop=tenacity.stop_after_attempt(3), reraise=True
)
def _empty_log() -> None:
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        is_blocked = cursor.fetchone()[0]
    if is_blocked:
        raise OperationalError("a long read, such as a backup, has the log locked")
