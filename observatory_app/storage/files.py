"""The store as bytes on a disk: its size, and copies of it."""

import os
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from observatory_app.text import times

_UPGRADE_COPY = "before-migration-"
# A week shows whether an upgrade must be undone. After that the copy only keeps words past their age limit.
UPGRADE_COPY_KEPT_FOR = 7 * times.DAY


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


def new_upgrade_copy() -> Path:
    """Returns the path for a copy of the store as it is before an upgrade."""
    folder: Path = settings.OBSERVATORY_DATA_DIR
    for left_by_a_kill in folder.glob(f"{_UPGRADE_COPY}*.partial*"):
        left_by_a_kill.unlink()
    return folder / f"{_UPGRADE_COPY}{timezone.now():%Y%m%d-%H%M%S}.sqlite3"


def delete_upgrade_copies(*, older_than: int | None = None) -> None:
    """A copy has the tables of an earlier release, so words cannot be taken out of it as they are from the store."""
    for copy in settings.OBSERVATORY_DATA_DIR.glob(f"{_UPGRADE_COPY}*.sqlite3*"):
        is_due = older_than is None or 1000 * copy.stat().st_mtime < times.now() - older_than
        # An operator may have gone back by opening the copy itself.
        if is_due and not copy.name.startswith(Path(str(connection.settings_dict["NAME"])).name):
            copy.unlink(missing_ok=True)
