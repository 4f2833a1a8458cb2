"""Bringing a store up to date. Several processes may try at once."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from django.conf import settings
from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import QuerySet
from filelock import FileLock

from observatory_app.access.changes import audit_change, change_on_record, snapshot
from observatory_app.models import Agent
from observatory_app.storage.files import copy_store, new_upgrade_copy
from observatory_app.upkeep.rebuild import finish_rebuild

READ_ONLY_GROUP = "Read-only"
_VIEWABLE = ("agent", "turn", "providerentry", "timelineentry")
_ADVISORY_LOCK = 0x0B5E47
_ACTOR = "start-up"


def prepare_store(say: Callable[[str], None], progress: Callable[[str], None]) -> None:
    """If this is killed at any point, the next call goes on from a state that is whole."""
    with _file_lock():
        if connection.vendor == "sqlite":
            with connection.cursor() as cursor:
                cursor.execute("PRAGMA journal_mode=WAL")
        # Permissions are made at the end of migrating, which an earlier version could be killed before.
        if _pending_migrations() or len(_viewing_permissions()) < len(_VIEWABLE):
            _copy_before_upgrade(say)
            say("Setting up the database.")
            # SQLite can only change its tables with these checks off, and cannot switch them in a transaction.
            with connection.constraint_checks_disabled(), _setup_transaction():
                call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        if not Group.objects.filter(name=READ_ONLY_GROUP).exclude(permissions=None).exists():
            with _setup_transaction():
                ensure_read_only_group()
    for agent in Agent.objects.filter(needs_rebuild=True):
        _upgrade(agent, say, progress)


def ensure_read_only_group() -> None:
    """An administrator may change the group's permissions, so only one that has none is filled."""
    group, is_new = Group.objects.get_or_create(name=READ_ONLY_GROUP)
    if not group.permissions.exists():
        with nullcontext() if is_new else change_on_record(_ACTOR, group):
            group.permissions.set(_viewing_permissions())


def _viewing_permissions() -> QuerySet[Permission]:
    return Permission.objects.filter(codename__in=[f"view_{model}" for model in _VIEWABLE])


def ensure_operator() -> str | None:
    """Make `admin` if there is no operator yet, and return the password that it was given."""
    with _setup_transaction():
        if User.objects.filter(is_superuser=True).exists() or User.objects.filter(username="admin").exists():
            return None
        password: str = settings.OBSERVATORY_ADMIN_PASSWORD or secrets.token_hex(10)
        operator = User.objects.create_superuser("admin", password=password)
        audit_change(_ACTOR, operator, {}, snapshot(operator))
        return password


def _pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _copy_before_upgrade(say: Callable[[str], None]) -> None:
    if connection.vendor != "sqlite" or not MigrationRecorder(connection).applied_migrations():
        return
    copy = new_upgrade_copy()
    say(f"Copying the store to {copy} before upgrading it. The copy is kept for a week.")
    copy_store(copy)


def _upgrade(agent: Agent, say: Callable[[str], None], progress: Callable[[str], None]) -> None:
    say(f"Upgrading the turns of {agent}.")
    finish_rebuild(agent, lambda done, total: progress(f"{agent}: {done:,} of {total:,} turns"))


def _file_lock() -> AbstractContextManager[object]:
    """The copy of a SQLite store is made outside any transaction, so the processes of its machine wait here."""
    return FileLock(settings.OBSERVATORY_DATA_DIR / "setup.lock") if connection.vendor == "sqlite" else nullcontext()


@contextmanager
def _setup_transaction() -> Iterator[None]:
    """One process at a time gets in. The lock ends with the transaction, so it is safe behind a connection pooler."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                # Another server's migration may take longer than a request is allowed to wait.
                cursor.execute("SET LOCAL lock_timeout = 0")
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_ADVISORY_LOCK])
                # A table cannot be altered while checks of its changed rows are waiting for the commit.
                cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        yield
        if connection.vendor == "postgresql":
            # Inside a caller's transaction the setting would last, and deleting turns relies on checks at the commit.
            with connection.cursor() as cursor:
                cursor.execute("SET CONSTRAINTS ALL DEFERRED")
