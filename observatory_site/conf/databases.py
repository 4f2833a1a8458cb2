"""Connection settings for SQLite and PostgreSQL."""

import sqlite3
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dj_database_url
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.backends.base.base import BaseDatabaseWrapper

from observatory_site.conf.data_folder import private_file

_CONNECTION_SECONDS = 600


def sqlite(path: Path, *, busy_seconds: int) -> dict[str, Any]:
    if sqlite3.sqlite_version_info < (3, 34):
        raise ImproperlyConfigured(
            f"This Python's SQLite, {sqlite3.sqlite_version}, cannot make the search index. "
            "Use a Python with SQLite 3.37 or newer, or set DATABASE_URL."
        )
    return {
        "ENGINE": "django.db.backends.sqlite3",
        # With mode=rw, SQLite fails if the file has vanished, rather than starting an empty store in its place.
        "NAME": f"{private_file(path).as_uri()}?mode=rw",
        "CONN_MAX_AGE": _CONNECTION_SECONDS,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": busy_seconds,
            # FULL syncs the log at each commit, so an acknowledged turn outlasts a power cut.
            "init_command": "PRAGMA synchronous=FULL; PRAGMA secure_delete=ON; PRAGMA journal_size_limit=8388608",
        },
    }


def postgres(url: str) -> dict[str, Any]:
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgres://, or be unset for SQLite.")
    if not find_spec("psycopg"):
        raise ImproperlyConfigured('DATABASE_URL needs the extra "postgres": pip install ".[postgres]"')
    try:
        config = dict(dj_database_url.parse(url, conn_max_age=_CONNECTION_SECONDS, conn_health_checks=True))
    except ValueError:
        raise ImproperlyConfigured("DATABASE_URL cannot be read; percent-encode its name and password.") from None
    given: Any = config.get("OPTIONS", {})
    # A pooler may hand each statement to another connection, where a cursor on the server would be unknown.
    return {**config, "DISABLE_SERVER_SIDE_CURSORS": True, "OPTIONS": {"connect_timeout": 5, **given}}


def set_up_session(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Receives `connection_created`. PgBouncer refuses these settings as start-up options."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SET lock_timeout = '{settings.OBSERVATORY_BUSY_SECONDS}s'; SET jit = off")
