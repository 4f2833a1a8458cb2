from typing import Any

from django.core.management.base import CommandParser

from observatory_app.models import Agent
from observatory_app.sources.shares import SAMPLE_SIZE, Scope, trace_sample
from observatory_site.management.base import StoreCommand, chosen_agents

# With more than one sample's worth, a shorter period or a busy room has its figures at once too.
_TRACED = 5 * SAMPLE_SIZE


class Command(StoreCommand):
    help = "Do now what the server does in the background: trace a sample of replies to their sources."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--agent", help="Its id or name (default: every agent)")

    def run(self, **options: Any) -> None:
        for agent in chosen_agents(options["agent"]):
            self._analyze(agent)

    def _analyze(self, agent: Agent) -> None:
        traced = trace_sample(agent, Scope(), _TRACED, lambda done, of: self.progress(f"{agent}: {done:,} of {of:,}"))
        self.stdout.write(f"{agent}: the sources of {traced:,} replies are traced.")
