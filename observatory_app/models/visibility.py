"""Keeps the queries of a limited operator's request to their agents.

Each table that belongs to an agent has `VisibleRows` as its manager, so no query has to remember the limit. Jobs,
commands and requests with a key run without one.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, ClassVar, Self
from uuid import UUID

from django.db import models
from django.db.models.lookups import In

# This leads from each agent's primary key to its id. None is every agent, and an empty one is no agent.
Visible = Mapping[int, UUID] | None

_find_visible: ContextVar[Callable[[], Visible]] = ContextVar("visible agents", default=lambda: None)
# A table's first field of these names says whose its rows are.
_WAYS_TO_AGENT = {
    "agent": "agent",
    "agent_uuid": "agent_uuid",
    "turn": "turn__agent",
    "finding": "finding__agent",
    "uuid": "pk",
}


def visible_agents() -> Visible:
    return _find_visible.get()()


def is_limited() -> bool:
    return visible_agents() is not None


def may_see(agent_id: UUID | None) -> bool:
    """An `agent_id` of None means every agent."""
    return is_among(agent_id, visible_agents())


def is_among(agent_id: UUID | None, visible: Visible) -> bool:
    return visible is None or agent_id in visible.values()


@contextmanager
def seeing(find_visible: Callable[[], Visible]) -> Iterator[None]:
    token = _find_visible.set(find_visible)
    try:
        yield
    finally:
        _find_visible.reset(token)


def seeing_every_agent() -> AbstractContextManager[None]:
    return seeing(lambda: None)


class _Unindexed(models.Func):
    """SQLite would otherwise walk all of an agent's rows by that index, in place of looking up the few asked for."""

    template = "%(expressions)s"
    output_field = models.BigIntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **more: Any) -> Any:
        return self.as_sql(compiler, connection, template="+%(expressions)s", **more)


@cache
def _way_to_agent(model: type[models.Model]) -> str:
    names = {field.name for field in model._meta.fields}
    return next(way for name, way in _WAYS_TO_AGENT.items() if name in names)


class VisibleRows(models.Manager):
    def get_queryset(self) -> Any:
        rows, visible = super().get_queryset(), visible_agents()
        return rows if visible is None else self.narrowed(rows, visible)

    def narrowed(self, rows: models.QuerySet[Any], visible: Mapping[int, UUID]) -> models.QuerySet[Any]:
        way = _way_to_agent(self.model)
        if way == "agent_uuid":
            return rows.filter(agent_uuid__in=list(visible.values()))
        return rows.filter(In(_Unindexed(way), list(visible)))


class OfAgent(models.Model):
    """The base of each table whose rows belong to an agent."""

    objects: ClassVar[models.Manager[Self]] = VisibleRows()

    class Meta:
        abstract = True
