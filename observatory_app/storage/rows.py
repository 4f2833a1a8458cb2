"""Plain SQL for the few look-ups that every request makes. The ORM takes ten times as long to build one as to run it.

Each keyword names a column and gives its value, or a list of values. Nothing here keeps to an operator's agents.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import Model

from observatory_app.storage.bulk import as_stored

M = TypeVar("M", bound=Model)


def find(model: type[M], *, lock: bool = False, **where: object) -> list[M]:
    names, conversions = _columns_of(model, connection.vendor)
    found = []
    for values in map(list, find_values(model, names, lock=lock, **where)):
        for at, column, convert in conversions:
            values[at] = convert(values[at], column, connection)
        found.append(model.from_db(DEFAULT_DB_ALIAS, names, values))
    return found


def find_one(model: type[M], *, lock: bool = False, **where: object) -> M | None:
    return next(iter(find(model, lock=lock, **where)), None)


def find_values(model: type[Model], columns: Sequence[str], *, lock: bool = False, **where: object) -> list[Any]:
    """The values come as the driver gives them, so ask only for numbers, text or bytes."""
    rows, values = _from_where(model, where)
    ending = " FOR UPDATE" if lock and connection.features.has_select_for_update else ""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(map(connection.ops.quote_name, columns))} {rows}{ending}", values)
        return list(cursor.fetchall())


def exists(model: type[Model], **where: object) -> bool:
    rows, values = _from_where(model, where)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 {rows} LIMIT 1", values)
        return cursor.fetchone() is not None


def delete(model: type[Model], **where: object) -> None:
    """Unlike the ORM, it leaves alone the rows that refer to these."""
    rows, values = _from_where(model, where)
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE {rows}", values)


def update(row: Model, *columns: str) -> None:
    """Saves these columns, or else all of them. They hold numbers, text, ids or JSON."""
    meta, quote = row._meta, connection.ops.quote_name
    names = columns or [field.attname for field in meta.concrete_fields if not field.primary_key]
    changes = ", ".join(f"{name} = %s" for name in map(quote, names))
    values = [as_stored(getattr(row, name)) for name in names]
    with connection.cursor() as cursor:
        cursor.execute(f"UPDATE {quote(meta.db_table)} SET {changes} WHERE id = %s", [*values, row.pk])


@cache
def _columns_of(model: type[Model], vendor: str) -> tuple[list[str], list[Any]]:
    """Returns their names, and the conversions that Django applies to what this database gives for them."""
    fields: Sequence[Any] = model._meta.concrete_fields
    conversions = [
        (at, column, convert)
        for at, column in enumerate(field.cached_col for field in fields)
        for convert in connection.ops.get_db_converters(column) + column.get_db_converters(connection)
    ]
    return [field.attname for field in fields], conversions


def _from_where(model: type[Model], where: dict[str, object]) -> tuple[str, list[Any]]:
    quote, conditions, values = connection.ops.quote_name, [], list[Any]()
    for column, wanted in where.items():
        listed = wanted if isinstance(wanted, list) else [wanted]
        conditions.append(f"{quote(column)} IN ({', '.join(['%s'] * len(listed)) or 'NULL'})")
        values += map(as_stored, listed)
    return f"FROM {quote(model._meta.db_table)} WHERE {' AND '.join(conditions) or 'TRUE'}", values
