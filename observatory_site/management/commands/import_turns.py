import os
import sys
from typing import Any

from django.core.management.base import CommandError, CommandParser

from observatory_app.upkeep.imports.files import read_items
from observatory_app.upkeep.imports.importer import Importer
from observatory_app.upkeep.imports.paths import files_in
from observatory_site.management.base import StoreCommand, agent_named


class Command(StoreCommand):
    help = (
        "Import turns, chat logs, ShareGPT, OTLP JSON, a Langfuse export, or the sessions of Claude Code or Codex, "
        "from JSON Lines or JSON, plain or compressed. Importing a file again changes nothing."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", nargs="+", help="A file, a folder of .jsonl files, or - for standard input")
        parser.add_argument("--agent", help="The id or name of the agent, for turns that carry no agentId")
        parser.add_argument(
            "--score",
            action="append",
            default=[],
            metavar="FIELD",
            help="A field of each chat log, or of its metadata, that becomes a score of its room. It may be repeated",
        )

    def run(self, **options: Any) -> None:
        agent = agent_named(options["agent"]) if options["agent"] else None
        importer = Importer(say=self.say, progress=self.progress, default_agent=agent)
        importer.score_fields = options["score"]
        try:
            paths = files_in(options["file"])
        except ValueError as error:
            raise CommandError(str(error)) from None
        try:
            for path in paths:
                self._read(path, importer, is_alone=len(paths) == 1)
            importer.finish()
        finally:
            importer.flush()
        self.stdout.write(f"Imported {importer.imported:,} turn{'' if importer.imported == 1 else 's'}.")
        for notice in (*importer.agent_notices(), *importer.retention_notices()):
            self.stdout.write(notice)
        if importer.failed:
            raise CommandError(f"{importer.failed:,} could not be imported; see above.")
        if missing := [field for field in importer.score_fields if field not in importer.score_fields_found]:
            raise CommandError(f"No chat log that was imported has {' or '.join(missing)}, so --score found nothing.")
        if importer.found_no_turn:
            raise CommandError("No message of a user or a model was found in what was read.")

    def _read(self, path: str, importer: Importer, *, is_alone: bool) -> None:
        try:
            # A file opened by its descriptor has no name, so its compression is detected from its content alone.
            with os.fdopen(os.dup(sys.stdin.fileno()) if path == "-" else os.open(path, os.O_RDONLY), "rb") as file:
                for item in read_items(file):
                    importer.add(item if is_alone else item._replace(file=path))
        except OSError as error:
            importer.fail(f"Cannot read {path}", f"{error.strerror or error}.")
