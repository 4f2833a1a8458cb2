"""Plain `executemany` for the rows that every turn writes; the ORM costs more than the database there."""

from collections.abc import Sequence
from typing import Any

from django.db import connection, models


def insert_rows(
    model: type[models.Model],
    columns: Sequence[str],
    rows: Sequence[Sequence[Any]],
    *,
    upsert_on: Sequence[str] = (),
) -> None:
    """Values go to the driver as they are: numbers, booleans, bytes and text, with JSON as text."""
    if not rows:
        return
    quote = connection.ops.quote_name
    sql = (
        f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, columns))}) "
        f"VALUES ({', '.join(['%s'] * len(columns))})"
    )
    if upsert_on:
        updates = (f"{quote(name)} = excluded.{quote(name)}" for name in columns if name not in upsert_on)
        sql += f" ON CONFLICT ({', '.join(map(quote, upsert_on))}) DO UPDATE SET {', '.join(updates)}"
    with connection.cursor() as cursor:
        cursor.executemany(sql, rows)
