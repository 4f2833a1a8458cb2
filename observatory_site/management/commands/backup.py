import sqlite3
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import connection

from observatory_app.storage.files import copy_store
from observatory_site.management.base import StoreCommand


class Command(StoreCommand):
    help = "Write a consistent copy of the SQLite store to a file, while the server runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="Replaced, if it exists, once the new copy is whole")

    def run(self, **options: Any) -> None:
        target: Path = options["file"].expanduser().resolve()
        if connection.vendor != "sqlite":
            raise CommandError("backup copies the SQLite store. For PostgreSQL, use pg_dump.")
        if target.is_dir() or str(target).removesuffix("-wal").removesuffix("-shm") == str(settings.SQLITE_PATH):
            raise CommandError(f"{target} is a folder or the store itself; name another file.")
        try:
            copy_store(target, lambda done, total: self.progress(f"{done / total:.0%} copied"))
        except (OSError, sqlite3.Error) as error:
            raise CommandError(f"Cannot write {target}: {getattr(error, 'strerror', None) or error}.") from None
        self.stdout.write(f"Copied the store to {target} ({target.stat().st_size / 1e6:,.1f} MB).")
