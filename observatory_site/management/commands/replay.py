import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from junitparser import JUnitXml

from observatory_app.models import Replay, Turn
from observatory_app.prove.llm.config import required_model
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.llm.probe import probe
from observatory_app.prove.replay.plans import DEFAULT_TURNS, Plan, plan_replay
from observatory_app.prove.replay.replays import cancel_replay, start_replay_here
from observatory_app.prove.replay.reports import as_junit, as_text, junit_of_error
from observatory_app.prove.replay.shapes import present_replay
from observatory_app.prove.replay.trials import Trial
from observatory_app.text.display import counted, dollars
from observatory_app.turns.wire import Refusal
from observatory_site.management.base import ACTOR, StoreCommand, chosen_agents
from observatory_site.management.filters import add_filters, filtered


class Command(StoreCommand):
    help = (
        "Run recorded turns again after an edit. This sends their prompts to OBSERVATORY_MODEL_URL. "
        "With --pinned, each turn has its pin's checks. It exits 1 unless every turn that ran meets the checks."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("agent", help="The agent's id or name")
        add("--limit", metavar="N", help=f"Take the newest N turns (default: {DEFAULT_TURNS}, or all pinned ones)")
        add("--without", action="append", metavar="PROVIDER", help="Leave this provider out")
        add("--replace", action="append", nargs=2, metavar=("OLD", "NEW"), help="Replace a text")
        add(
            "--add",
            action="append",
            nargs=2,
            metavar=("PROVIDER", "TEXT"),
            help="Add to SYSTEM or another, or a new one",
        )
        add("--system", type=Path, metavar="FILE", help="Put this file's text in place of the system prompt")
        add("--model", metavar="NAME", help="Use this other model of the endpoint")
        add("--expect", action="append", metavar="TEXT", help="A new reply or tool call of each turn must hold this")
        add("--forbid", action="append", metavar="TEXT", help="No new reply or tool call may hold this")
        add("--dry-run", action="store_true", help="Only say what would be sent, and where")
        add("--json", action="store_true", help="Print the object that the API gives")
        add("--junit", type=Path, metavar="FILE", help="Also write the result as JUnit XML")
        add_filters(parser)

    def run(self, **options: Any) -> None:
        junit = None if options["dry_run"] else options["junit"]
        # This finds a path that cannot be written before any money is spent.
        _write(junit, junit_of_error("The replay did not finish."))
        try:
            if (replay := self._replay(options)) is None:
                return
        except CommandError as error:
            _write(junit, junit_of_error(str(error)))
            raise
        data = present_replay(replay)
        _write(junit, as_junit(replay, data))
        self.stdout.write(json.dumps(data, ensure_ascii=False, indent=2) if options["json"] else as_text(data))
        if data["error"]:
            raise CommandError(data["error"]["message"])
        if data["state"] != "done":
            raise CommandError("The replay was cancelled, or taken over by another process.")
        if data["passed"] is False:
            raise CommandError("The checks were not met.")
        if data["passed"] is None and replay.is_suite:
            raise CommandError("None of the pins has a check, so nothing was tested.")

    def _replay(self, options: dict[str, Any]) -> Replay | None:
        try:
            plan = _plan(options)
            self.say(_offer(plan))
            return None if options["dry_run"] else self._carry_out(plan)
        except Refusal as refusal:
            raise CommandError(f"--{refusal.field} {refusal.message}") from None
        except ModelError as error:
            raise CommandError(error.message) from None

    def _carry_out(self, plan: Plan) -> Replay:
        replay, lease = start_replay_here(plan, actor=ACTOR)
        try:
            lease.run(report=self.report)
        except KeyboardInterrupt:
            cancel_replay(replay)
            raise
        if stored := Replay.objects.filter(pk=replay.pk).first():
            return stored
        raise CommandError("The replay's turns were pruned or erased meanwhile.")


def _plan(options: dict[str, Any]) -> Plan:
    [agent] = chosen_agents(options["agent"])
    edits = {
        "replace": [{"old": old, "new": new} for old, new in options["replace"] or ()],
        "add": [{"provider": provider, "text": text} for provider, text in options["add"] or ()],
        "system": options["system"] and _read(options["system"]),
    }
    trial = Trial.parse({name: options[name] for name in Trial.model_fields} | edits)
    turns, filters = filtered(Turn.objects.filter(agent=agent), options)
    return plan_replay(agent, trial, turns, filters, limit=options["limit"], most_read=None)


def _read(path: Path) -> str:
    try:
        saved = path.read_bytes()
        return saved.decode(json.detect_encoding(saved)).rstrip("\r\n")
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise CommandError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _write(path: Path | None, report: JUnitXml) -> None:
    try:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            report.write(str(path), pretty=True)
    except OSError as error:
        raise CommandError(f"Cannot write {path}: {error.strerror}.") from None


def _offer(plan: Plan) -> str:
    config, more = required_model(), " Older turns match too; --limit takes more." * plan.has_more
    chosen = f"{counted(len(plan.turns), 'turn')} chosen, {plan.to_run:,} to run.{more}"
    chosen = " ".join([chosen, *plan.reasons_to_skip])
    if not plan.to_run:
        return chosen
    cost = plan.cost(config.model or probe(config, scoring=False).model)
    price = "The model has no known price." if cost is None else f"That costs about {dollars(cost)}."
    calls = f"{plan.writing.calls:,} calls, and up to {plan.judging.calls:,} short ones to compare replies"
    return f"{chosen}\n{calls}, go to {config.address}. {price}"
