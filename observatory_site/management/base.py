import sys
import time
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError

from observatory_app.models import Agent
from observatory_app.models.agents import SHOWN_NAME
from observatory_app.storage.catching_up import catch_up_all
from observatory_app.text import limits
from observatory_app.text.ids import id_or_none, parse_sender_id
from observatory_site.server.setup import prepare_store

ACTOR = "command line"
_PROGRESS_SECONDS = 2


def agent_named(text: str) -> Agent:
    """Finds an agent by id or name. One that has not written yet gets the id that the Python client gives it."""
    if not text.strip():
        raise CommandError("The agent's name is empty.")
    if agent_id := id_or_none(text):
        return Agent.known_as(agent_id)
    agents = Agent.objects.alias(shown=SHOWN_NAME)
    # Scripts go on finding an agent by its own name after an operator has given it another.
    lookups = ("shown", "name", "shown__iexact", "name__iexact")
    found = next((named for lookup in lookups if (named := list(agents.filter(**{lookup: text})))), [])
    if len(found) > 1:
        raise CommandError(
            f"Several agents are named {text!r}; give the id: {', '.join(str(each.uuid) for each in found)}"
        )
    agent = found[0] if found else Agent.known_as(parse_sender_id(text))
    agent.name = agent.name or text[: limits.NAME_CHARS]
    return agent


def chosen_agents(text: str | None) -> list[Agent]:
    """Returns the one agent with this id or name, or all of them if there is none."""
    if text is None:
        return list(Agent.objects.all())
    if not (agent := agent_named(text)).pk:
        raise CommandError(f"No agent {text} has written here.")
    return [agent]


class StoreCommand(BaseCommand):
    """A command that prepares the store first, so that it works on a new data folder too.

    Results go to standard output, and everything else goes to standard error.
    """

    requires_system_checks: list[str] = []
    _last_report = ""

    def run(self, **options: Any) -> None:
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        self._last_progress = time.monotonic()
        try:
            prepare_store(self.say, self.progress)
            catch_up_all()
            self.run(**options)
        except DatabaseError as error:
            raise CommandError(f"The database failed: {str(error).splitlines()[0]}") from None
        except KeyboardInterrupt:
            self.say("Interrupted.")
            sys.exit(130)

    def say(self, message: str) -> None:
        self.stderr.write(message, style_func=str)

    def report(self, message: str) -> None:
        """Says how far slow work is, each time that changes."""
        if message != self._last_report:
            self._last_report = message
            self.say(f"{message}…")

    def progress(self, message: str) -> None:
        if time.monotonic() - self._last_progress >= _PROGRESS_SECONDS:
            self._last_progress = time.monotonic()
            self.say(f"{message}…")
