from typing import Any

from django.core.management.base import CommandError, CommandParser
from django.urls import reverse

from observatory_app.text.display import printable
from observatory_app.text.ids import name_in, parse_sender_id
from observatory_site.management.base import ACTOR, StoreCommand, chosen_agents
from timeline_app.erasure.eraser import NAME_UNKNOWN, Erased, erase_now
from timeline_app.erasure.preview import Preview, preview_erasure
from timeline_app.models import ErasureRequest


class Command(StoreCommand):
    help = "Delete one user's turns, and scrub their id, name and messages from everyone else's."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("entity_id", help="Their id, or the name or number that the agent sent for it")
        parser.add_argument("--agent", help="Its id or name (default: every agent)")
        parser.add_argument("--all-rooms", action="store_true", help="Also erase the name in rooms they were never in")
        parser.add_argument("--no-input", action="store_true", help="Do not ask first")

    def run(self, **options: Any) -> None:
        if not options["entity_id"]:
            raise CommandError("The user's id is empty.")
        entity_id, own_id = parse_sender_id(options["entity_id"]), name_in(options["entity_id"])
        all_rooms = options["all_rooms"]
        agents = chosen_agents(options["agent"])
        self._show(preview_erasure(entity_id, agents, own_id, all_rooms=all_rooms), options["no_input"])
        if not options["no_input"] and not self._is_confirmed():
            raise CommandError("Nothing was erased. To erase without being asked, pass --no-input.")
        request = ErasureRequest(
            entity_id=entity_id,
            own_id=own_id,
            agent_uuid=agents[0].uuid if options["agent"] else None,
            all_rooms=all_rooms,
            actor=ACTOR,
        )
        erased = erase_now(request, self.progress)
        self.stdout.write(f"Erased {erased['turns']:,} turns, and scrubbed {erased['scrubbedTurns']:,} of other users.")
        self._show_leftovers(erased)
        if agents:
            self.stdout.write(
                f"Review and clean what is left at {reverse('erasure', args=[agents[0].uuid, request.pk])}"
            )
        self.say("Backups, pre-migration copies, paraphrases and the agent's own memory are out of reach.")

    def _show(self, preview: Preview, is_unattended: bool) -> None:
        self.stdout.write(
            f"Before: {preview.turns:,} turns of theirs with {preview.provider_entries:,} provider entries; "
            f"{'at least ' * preview.is_partial}{preview.changed_turns:,} other turns mention them."
        )
        if not preview.knows_name:
            self.stdout.write(NAME_UNKNOWN)
        # The output of an unattended run is often logged, and must not keep the words that are being erased.
        if preview.samples and not is_unattended:
            self.stdout.write("Samples of what will go from those, between «marks»:")
            for sample in preview.samples:
                self.stdout.write(printable(f"  {sample.before}«{sample.words}»{sample.after}"))

    def _show_leftovers(self, erased: Erased) -> None:
        self.stdout.write(f"After: {erased['remainingTurns']:,} turns of theirs. In the others, a plain search finds:")
        left = erased["leftovers"]
        for what, found in (
            ("their id", left["id"]),
            ("their name", left["name"]),
            ("their name only in another case, which may be a plain word,", left["nameInOtherCase"]),
            ("a message that they sent, and others may have sent too,", left["messages"]),
            ("a reply that only they got", erased["replies"]),
        ):
            if found is None:
                self.stdout.write(f"  {what} is no longer known")
                continue
            self.stdout.write(f"  {what} in {found['turns']:,}")
            for turn in found["examples"][:5]:
                self.stdout.write(f"    {reverse('turn', args=[turn['agentId'], turn['interactionId']])}")

    def _is_confirmed(self) -> bool:
        try:
            return input("This cannot be undone. Type 'yes' to erase: ").strip().lower() == "yes"
        except EOFError:
            return False
