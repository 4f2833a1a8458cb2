from typing import Any

from django.core.management.base import CommandError, CommandParser

from observatory_site.management.base import ACTOR, StoreCommand, id_argument
from timeline_app.erasure.eraser import Eraser, Survey


class Command(StoreCommand):
    help = "Delete one user's turns, and scrub their id, name and messages from everyone else's."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("entity_id", type=id_argument)
        parser.add_argument("--agent", type=id_argument, help="Default: every agent")
        parser.add_argument("--no-input", action="store_true", help="Do not ask first")

    def run(self, **options: Any) -> None:
        eraser = Eraser(options["entity_id"], options["agent"])
        if options["agent"] and not eraser.agents:
            raise CommandError(f"No agent {options['agent']} has written here.")
        self._show("Before", eraser.survey())
        if not options["no_input"] and not self._is_confirmed():
            raise CommandError("Nothing was erased. To erase without being asked, pass --no-input.")
        erased = eraser.erase(actor=ACTOR, progress=self.progress)
        self.stdout.write(f"Erased {erased['turns']:,} turns, and scrubbed {erased['scrubbedTurns']:,} of other users.")
        self._show("After", eraser.survey())
        self.say("Backups, pre-migration copies, paraphrases and the agent's own memory are out of reach.")

    def _show(self, when: str, survey: Survey) -> None:
        self.stdout.write(
            f"{when}: {survey.turns:,} turns of theirs with {survey.provider_entries:,} provider entries; "
            f"{survey.mentioning_turns:,} {'of the newest ' * survey.is_partial}other turns mention them."
        )

    def _is_confirmed(self) -> bool:
        try:
            return input("This cannot be undone. Type 'yes' to erase: ").strip().lower() == "yes"
        except EOFError:
            return False
