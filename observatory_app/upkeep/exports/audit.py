"""Puts an export on record: first that it began, and then how many rows of which agents it held."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar
from uuid import UUID

from django.db import DatabaseError

from observatory_app.access.audit import Action, record_audit
from observatory_app.models import Agent, AuditRecord
from observatory_app.models.visibility import visible_agents

Row = TypeVar("Row")

logger = logging.getLogger(__name__)

_UNITS = {"provider-entries": "provider entry", "timeline-entries": "timeline entry", "reached-users": "user"}


class ExportAudit:
    def __init__(self, actor: str, agent_id: UUID | None, what: str, form: str, filters: Mapping[str, object]) -> None:
        # All that an operator with one agent can export is that agent's.
        if agent_id is None and len(visible := visible_agents() or {}) == 1:
            [agent_id] = visible.values()
        self._actor, self._agent_id, self._unit = actor, agent_id, _UNITS.get(what, "turn")
        # The filters' values are left out, because they may be a user's words.
        self._details = {"what": what, "as": form, "filters": sorted(name for name, value in filters.items() if value)}
        self._record: AuditRecord | None = None
        self._write(agent_id, None, {})

    def counting(self, rows: Iterable[Row], agent_of: Callable[[Row], Agent]) -> Iterator[Row]:
        """Passes the rows on, and completes the record when they end or the reader stops reading."""
        by_agent, is_whole = Counter[Agent](), False
        try:
            for row in rows:
                by_agent[agent_of(row)] += 1
                yield row
            is_whole = True
        finally:
            self._complete(by_agent, is_whole)

    def _complete(self, by_agent: Counter[Agent], is_whole: bool) -> None:
        more: dict[str, object] = {} if is_whole else {"ended": "early"}
        if len(by_agent) > 1:
            more["by agent"] = [f"{agent} ({count:,})" for agent, count in by_agent.most_common()]
        try:
            self._write(next(iter(by_agent)) if len(by_agent) == 1 else self._agent_id, by_agent.total(), more)
        except DatabaseError:
            # The export itself is complete and on record, so a busy store must not make it look broken.
            logger.error("An export's count of rows could not be added to its audit record.")

    def _write(self, agent: Agent | UUID | None, rows: int | None, more: dict[str, object]) -> None:
        self._record = record_audit(
            self._actor,
            Action.EXPORT,
            agent=agent,
            rows=rows,
            unit=self._unit,
            details={**self._details, **more},
            replacing=self._record,
        )
