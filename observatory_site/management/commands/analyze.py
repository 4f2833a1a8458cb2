from typing import Any

from django.core.management.base import CommandError, CommandParser

from observatory_app.explain.meaning.keeping import cannot_read
from observatory_app.explain.meaning.model import Model, ModelProblem, chosen_name
from observatory_app.explain.meaning.tasks import read_all
from observatory_app.explain.sources.checking import check_all, is_checking
from observatory_app.explain.sources.samples import Scope
from observatory_app.explain.sources.shares import SAMPLE_SIZE, trace_sample
from observatory_app.models import Agent
from observatory_app.notice.findings.shapes import leading_in, order_of, parts_of
from observatory_app.notice.findings.watching import examine_all_turns
from observatory_app.storage.paging import newest_first
from observatory_app.text.display import counted, printable
from observatory_app.text.times import to_datetime
from observatory_app.upkeep.prices import is_repricing, reprice
from observatory_site.management.base import StoreCommand, chosen_agents

# With more than one sample's worth, a shorter period or a busy room has its figures at once too.
_TRACED = 5 * SAMPLE_SIZE


class Command(StoreCommand):
    help = "Do now what the server does in the background: price and check turns, trace sources and look for findings."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--agent", help="Its id or name (default: every agent)")

    def run(self, **options: Any) -> None:
        agents = chosen_agents(options["agent"])
        for agent in agents:
            self._check(agent)
        problem = self._read(agents) if chosen_name() else None
        for agent in agents:
            self._analyze(agent)
        if problem:
            raise CommandError(problem)

    def _check(self, agent: Agent) -> None:
        if is_checking():
            check_all(agent, lambda done, of: self.progress(f"{agent}: checked {done:,} of {of:,} turns"))

    def _read(self, agents: list[Agent]) -> str | None:
        """Returns why the model could not read, if it could not."""
        model = Model()
        try:
            model.load(self.say)
            read_all(model, agents, lambda done, of: self.progress(f"Read {done:,} of {of:,} turns for meaning"))
        except ModelProblem as problem:
            return cannot_read(model.name, str(problem))
        finally:
            model.stop()
        return None

    def _analyze(self, agent: Agent) -> None:
        if is_repricing(agent):
            reprice(agent, lambda done: self.progress(f"{agent}: priced {done:,} turns"))
        traced = trace_sample(
            agent, Scope(), _TRACED, lambda done, of: self.progress(f"{agent}: traced {done:,} of {of:,} replies")
        )
        examine_all_turns(agent, lambda at: self.progress(f"{agent}: examined up to {to_datetime(at):%Y-%m-%d}"))
        findings = list(newest_first(leading_in(agent, "open"), order_of("open")))
        self.stdout.write(f"{agent}: {counted(traced, 'reply')} traced, {counted(len(findings), 'open finding')}.")
        parts = parts_of(findings)
        for finding in findings:
            self.stdout.write(f"  {finding.kind}: {printable(finding.title)}")
            for part in parts[finding.pk]:
                self.stdout.write(f"    {part.kind}: {printable(part.title)}")
