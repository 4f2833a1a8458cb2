"""Pages by keyset, newest first, so a deep page costs the same as the first and new rows do not shift pages."""

import base64
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.db.models import Model, Q, QuerySet

M = TypeVar("M", bound=Model)
Position = tuple[int, ...]

TURN_ORDER = ("timestamp", "pk")


@dataclass
class Page(Generic[M]):
    rows: list[M]
    next_cursor: str | None


def encode_cursor(row: Model, order: Sequence[str]) -> str:
    return cursor_at(tuple(getattr(row, name) for name in order))


def cursor_at(position: Position) -> str:
    return base64.urlsafe_b64encode(".".join(map(str, position)).encode()).decode().rstrip("=")


def decode_cursor(cursor: str, order: Sequence[str]) -> Position:
    try:
        position = tuple(map(int, base64.urlsafe_b64decode(cursor + "==").split(b".")))
    except ValueError:
        position = ()
    if len(position) != len(order) or not all(0 <= number < 2**63 for number in position):
        raise ValueError("must be a nextCursor from this list")
    return position


def newest_first(rows: QuerySet[M], order: Sequence[str], after: Position | None = None) -> QuerySet[M]:
    return _beyond(rows, order, after, "lt").order_by(*(f"-{name}" for name in order))


def oldest_first(rows: QuerySet[M], order: Sequence[str], after: Position | None = None) -> QuerySet[M]:
    return _beyond(rows, order, after, "gt").order_by(*order)


def _beyond(rows: QuerySet[M], order: Sequence[str], position: Position | None, lookup: str) -> QuerySet[M]:
    if not position:
        return rows
    further = Q()
    for at, name in enumerate(order):
        further |= Q(**dict(zip(order[:at], position, strict=False)), **{f"{name}__{lookup}": position[at]})
    # The first condition is implied by the second, but it is the one an index can use.
    return rows.filter(Q(**{f"{order[0]}__{lookup}e": position[0]}), further)


def take_page(rows: QuerySet[M], order: Sequence[str], *, limit: int, after: Position | None = None) -> Page[M]:
    found = list(newest_first(rows, order, after)[: limit + 1])
    return Page(found[:limit], encode_cursor(found[limit - 1], order) if len(found) > limit else None)


def in_chunks(
    rows: QuerySet[M],
    order: Sequence[str],
    *,
    size: int,
    after: Position | None = None,
    ordering: Callable[..., QuerySet[M]] = newest_first,
) -> Iterator[list[M]]:
    """Yields every row in constant memory. Each chunk is its own query, so a slow reader holds no snapshot open."""
    while True:
        if chunk := list(ordering(rows, order, after)[:size]):
            yield chunk
        if len(chunk) < size:
            return
        after = tuple(getattr(chunk[-1], name) for name in order)
