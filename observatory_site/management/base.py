import argparse
import sys
import time
from typing import Any
from uuid import UUID

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError

from observatory_app.ids import parse_id
from observatory_app.models import Agent
from observatory_site.server.setup import prepare_store

ACTOR = "command line"
_PROGRESS_SECONDS = 2


def id_argument(value: str) -> UUID:
    try:
        return parse_id(value)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{value!r} {error}") from None


def chosen_agents(agent_id: UUID | None) -> list[Agent]:
    """Returns the one agent with this id, or all agents if there is no id."""
    agents = list(Agent.objects.filter(uuid=agent_id) if agent_id else Agent.objects.all())
    if agent_id and not agents:
        raise CommandError(f"No agent {agent_id} has written here.")
    return agents


def printable(text: str) -> str:
    """Replaces unprintable characters, so that recorded text cannot send control codes to the terminal."""
    return "".join(each if each.isprintable() else " " for each in text[:400])


class StoreCommand(BaseCommand):
    """A command that prepares the store first, so that it works on a new data folder too.

    Results go to standard output, and everything else goes to standard error.
    """

    requires_system_checks: list[str] = []

    def run(self, **options: Any) -> None:
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        self._last_progress = time.monotonic()
        try:
            prepare_store(self.say, self.progress)
            self.run(**options)
        except DatabaseError as error:
            raise CommandError(f"The database failed: {str(error).splitlines()[0]}") from None
        except KeyboardInterrupt:
            self.say("Interrupted.")
            sys.exit(130)

    def say(self, message: str) -> None:
        self.stderr.write(message, style_func=str)

    def progress(self, message: str) -> None:
        if time.monotonic() - self._last_progress >= _PROGRESS_SECONDS:
            self._last_progress = time.monotonic()
            self.say(f"{message}…")
