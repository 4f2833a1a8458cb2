from typing import Any

from django.core.management.base import CommandError, CommandParser

from observatory_app.explain.meaning.readings import forget_readings
from observatory_app.jobs.leases import Lease
from observatory_app.models import Agent, Turn
from observatory_app.upkeep.rebuild import start_rebuild
from observatory_site.management.base import StoreCommand, chosen_agents


class Command(StoreCommand):
    help = "Remake the totals, timelines and indexes from the stored turns. The server may go on running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--agent", help="Its id or name (default: every agent)")

    def run(self, **options: Any) -> None:
        for agent in chosen_agents(options["agent"]):
            self._rebuild(agent)

    def _rebuild(self, agent: Agent) -> None:
        forget_readings(agent)
        lease = Lease.take_over(start_rebuild(agent))
        if not lease.run(progress=lambda done, total: self.progress(f"{agent}: {done:,} of {total:,} turns")):
            raise CommandError(f"Another process has taken over the rebuild of {agent}, and will finish it.")
        self.stdout.write(f"{agent}: rebuilt from {Turn.objects.filter(agent=agent).count():,} turns.")
