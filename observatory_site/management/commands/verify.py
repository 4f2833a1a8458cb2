from typing import Any

from django.core.management.base import CommandError, CommandParser

from observatory_app.models import Agent
from observatory_app.upkeep.damage import damaged_turns, delete_damaged
from observatory_app.upkeep.rebuild import finish_rebuild
from observatory_site.management.base import ACTOR, StoreCommand, chosen_agents


class Command(StoreCommand):
    help = "Read every stored turn, and name those that are damaged."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--agent", help="Its id or name (default: every agent)")
        parser.add_argument("--delete", action="store_true", help="Delete the damaged turns")

    def run(self, **options: Any) -> None:
        damaged = sum(self._verify(agent, delete=options["delete"]) for agent in chosen_agents(options["agent"]))
        if not damaged:
            self.stdout.write("No turn is damaged.")
        elif options["delete"]:
            self.stdout.write(f"Deleted {damaged:,} damaged turns.")
        else:
            raise CommandError(f"{damaged:,} turns are damaged. Send or import them again, or pass --delete.")

    def _verify(self, agent: Agent, *, delete: bool) -> int:
        count = 0
        for turn, damage in damaged_turns(agent, lambda read: self.progress(f"{agent}: read {read:,} turns")):
            self.stdout.write(f"{agent}: turn {turn.interaction_id} is damaged; {damage.lost} cannot be read.")
            count += delete_damaged(turn, actor=ACTOR) if delete else 1
        # Deleting a turn without its outline leaves totals that only a rebuild puts right.
        agent.refresh_from_db()
        if delete and agent.rebuilt_to is not None:
            finish_rebuild(
                agent, lambda done, total: self.progress(f"{agent}: counted {done:,} of {total:,} turns again")
            )
        return count
