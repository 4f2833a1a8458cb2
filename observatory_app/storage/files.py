"""The store as bytes on a disk: its size, and copies of it."""

import os
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection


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
