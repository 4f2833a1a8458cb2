"""Bringing a store up to date. Several processes may try at once."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from filelock import FileLock

from observatory_app.storage.files import copy_store

READ_ONLY_GROUP = "Read-only"
_VIEWABLE = ("agent", "turn", "providerentry", "timelineentry")
_ADVISORY_LOCK = 0x0B5E47


def prepare_store(say: Callable[[str], None]) -> None:
    with _setup_lock():
        if connection.vendor == "sqlite":
            with connection.cursor() as cursor:
                cursor.execute("PRAGMA journal_mode=WAL")
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if connection.vendor == "sqlite" and executor.loader.applied_migrations:
                copy = settings.OBSERVATORY_DATA_DIR / f"before-migration-{timezone.now():%Y%m%d-%H%M%S}.sqlite3"
                say(f"Copying the store to {copy} before upgrading it.")
                copy_store(copy)
            say("Setting up the database.")
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        ensure_read_only_group()


def ensure_read_only_group() -> None:
    group, is_new = Group.objects.get_or_create(name=READ_ONLY_GROUP)
    if is_new:
        group.permissions.set(Permission.objects.filter(codename__in=[f"view_{model}" for model in _VIEWABLE]))


def ensure_operator() -> str | None:
    """Make `admin` if there is no operator yet, and return the password that it was given."""
    with _setup_lock():
        if User.objects.filter(is_superuser=True).exists() or User.objects.filter(username="admin").exists():
            return None
        password: str = settings.OBSERVATORY_ADMIN_PASSWORD or secrets.token_hex(10)
        User.objects.create_superuser("admin", password=password)
        return password


@contextmanager
def _setup_lock() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.OBSERVATORY_DATA_DIR / "setup.lock"):
            yield
        return
    with connection.cursor() as cursor:
        # Another server's migration may take longer than a request is allowed to wait.
        cursor.execute("SET lock_timeout = 0")
        cursor.execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_ADVISORY_LOCK])
            cursor.execute("RESET lock_timeout")
