"""Writes each turn's rows with plain `executemany` or COPY, because the ORM would cost more than the database."""

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db import connection, models
from pydantic_core import to_json


def insert_objects(model: type[models.Model], objects: Sequence[models.Model]) -> None:
    """Works like `bulk_create` for fields of numbers, text, ids and JSON. Call it inside a transaction."""
    if not objects:
        return
    columns = [field.attname for field in model._meta.concrete_fields if not field.primary_key]
    rows = [*map(attrgetter(*columns), objects)]
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"{_insert_from_json(model, columns)} RETURNING id", [_as_json(columns, rows)])
            keys: Iterable[int] = [key for (key,) in cursor.fetchall()]
        else:
            insert_rows(model, columns, [[*map(as_stored, row)] for row in rows])
            # SQLite has one writer at a time, so the new keys follow one another.
            (last,) = cursor.execute("SELECT last_insert_rowid()").fetchone()
            keys = range(last - len(rows) + 1, last + 1)
    for each, key in zip(objects, keys, strict=True):
        each.pk = key


def as_stored(value: object) -> Any:
    """Both databases read an id without its dashes, and JSON as text."""
    return value.hex if type(value) is UUID else to_json(value).decode() if type(value) in (list, dict) else value


def insert_rows(
    model: type[models.Model],
    columns: Sequence[str],
    rows: Sequence[Sequence[Any]],
    *,
    upsert_on: Sequence[str] = (),
) -> None:
    """Passes the values to the driver unconverted, so they must be numbers, booleans, bytes or text (JSON too)."""
    if not rows:
        return
    quote = connection.ops.quote_name
    table = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    if connection.vendor == "postgresql" and not upsert_on:
        with (
            connection.cursor() as cursor,
            connection.wrap_database_errors,
            cursor.copy(f"COPY {table} FROM STDIN") as copy,
        ):
            for row in rows:
                copy.write_row(row)
        return
    sql = f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(columns))})"
    if upsert_on:
        updates = (f"{quote(name)} = excluded.{quote(name)}" for name in columns if name not in upsert_on)
        sql += f" ON CONFLICT ({', '.join(map(quote, upsert_on))}) DO UPDATE SET {', '.join(updates)}"
    with connection.cursor() as cursor:
        cursor.executemany(sql, rows)


def add_to_rows(
    model: type[models.Model], identity: Sequence[str], counters: Sequence[str], rows: Sequence[Sequence[Any]]
) -> None:
    """Adds to the counters of the rows with these identities, and makes those that are missing. It reads nothing."""
    if not rows:
        return
    quote, columns = connection.ops.quote_name, (*identity, *counters)
    table, names = quote(model._meta.db_table), ", ".join(map(quote, columns))
    sums = ", ".join(f"{name} = {table}.{name} + excluded.{name}" for name in map(quote, counters))
    on_conflict = f"ON CONFLICT ({', '.join(map(quote, identity))}) DO UPDATE SET {sums}"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"{_insert_from_json(model, columns)} {on_conflict}", [_as_json(columns, rows)])
        else:
            blanks = ", ".join(["%s"] * len(columns))
            cursor.executemany(f"INSERT INTO {table} ({names}) VALUES ({blanks}) {on_conflict}", rows)


def _insert_from_json(model: type[models.Model], columns: Sequence[str]) -> str:
    """Sending the rows as one JSON text takes a single statement, whereas `executemany` would plan one for each."""
    table, names = connection.ops.quote_name(model._meta.db_table), ", ".join(map(connection.ops.quote_name, columns))
    return f"INSERT INTO {table} ({names}) SELECT {names} FROM json_populate_recordset(NULL::{table}, %s)"


def _as_json(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    return to_json([dict(zip(columns, row, strict=True)) for row in rows]).decode()
