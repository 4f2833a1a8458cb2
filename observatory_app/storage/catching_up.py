"""Derives an agent's pending turns before it is read, so that a read sees every write before it."""

import logging
from contextlib import suppress
from uuid import UUID

from django.db import OperationalError

from observatory_app.models import Agent
from observatory_app.storage import rows
from observatory_app.storage.derived import derive_pending
from observatory_app.storage.locks import agent_transaction, find_agent

logger = logging.getLogger(__name__)


def caught_up(agent_id: UUID) -> Agent:
    """Returns the agent to read from. If it has never written, that is one whose lists come out empty."""
    agent = find_agent(agent_id)
    if agent and agent.pending_turns:
        try:
            with suppress(Agent.DoesNotExist), agent_transaction(agent_id) as locked:
                derive_pending(locked)
                rows.update(locked)
        except OperationalError:
            # A store that takes no writes, as on a full disk, must still be readable.
            logger.warning("The newest turns of agent %s could not be counted just now", agent_id)
        agent = find_agent(agent_id)
    return agent or Agent(pk=0, uuid=agent_id)


def catch_up_all() -> None:
    for agent_id in Agent.objects.exclude(pending_turns=[]).values_list("uuid", flat=True):
        caught_up(agent_id)
