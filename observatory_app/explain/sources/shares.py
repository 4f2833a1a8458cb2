"""Each provider's share of the replies' sources, from a sample of turns that is traced in the background."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from django.db import OperationalError

from observatory_app.explain.sources.prompts import read_for_tracing
from observatory_app.explain.sources.samples import Scope, sample_of
from observatory_app.explain.sources.sources import credited_to
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.explain.sources.verdicts import Verdict
from observatory_app.jobs.leases import Lease
from observatory_app.jobs.queue import enqueue
from observatory_app.jobs.tasks import task
from observatory_app.models import Agent, SourceSample, Turn
from observatory_app.storage.derived import TurnTable
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.reads import with_prompts
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.totals import TEMPLATE

SAMPLE_SIZE = 200
_TURNS_PER_STEP = 20
# An agent that is running always has a few new turns, and those should not cut its sample short.
_NEARLY_ALL = 0.9
# The first few turns of a sample would give one provider all the credit.
_FEWEST_SHOWN = 20


@dataclass
class Shares:
    turns: int = 0
    # This is the size that the sample will have.
    wanted: int = 0
    sentences: int = 0
    sourced: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    turns_with: Counter[str] = field(default_factory=Counter)

    @property
    def is_growing(self) -> bool:
        return self.turns < _NEARLY_ALL * self.wanted

    @property
    def sourced_sentences(self) -> int:
        return self.sourced.total()

    def of_sources(self, name: str) -> float | None:
        is_early = self.is_growing and self.turns < _FEWEST_SHOWN
        return self.sourced[name] / self.sourced.total() if self.sourced and not is_early else None

    def of_tokens(self, name: str) -> float | None:
        return self.tokens[name] / self.tokens.total() if self.tokens else None


def source_shares(agent: Agent, scope: Scope, size: int | None = None) -> Shares:
    """Answers from the turns that have been traced, and queues the rest of the sample."""
    wanted = sample_of(agent, scope, size or SAMPLE_SIZE)
    traced = SourceSample.objects.in_bulk(wanted)
    if len(traced) < len(wanted):
        # A busy store must not fail a read. The next one asks again.
        with suppress(OperationalError):
            missing = [key for key in wanted if key not in traced]
            # Asking again for the same sample finds the same job, while the two samples of a comparison get one each.
            enqueue(trace_sample_later, f"{agent.pk} {wanted[0]}", agent_pk=agent.pk, turns=missing)
    usable = traced if len(traced) >= _NEARLY_ALL * len(wanted) else itertools.takewhile(traced.__contains__, wanted)
    shares = Shares(wanted=len(wanted))
    for sample in map(traced.__getitem__, usable):
        shares.turns, shares.sentences = shares.turns + 1, shares.sentences + sample.sentences
        shares.sourced.update(sample.sourced)
        shares.tokens.update(sample.tokens)
        shares.turns_with.update(sample.tokens.keys())
    return shares


@task("sample-sources")
def trace_sample_later(lease: Lease, agent_pk: int, turns: list[int]) -> None:
    if agent := Agent.objects.filter(pk=agent_pk).first():
        _trace(agent, turns, lambda *_: lease.check())


def trace_sample(agent: Agent, scope: Scope, size: int, progress: Callable[[int, int], None]) -> int:
    """Returns the size of the sample."""
    wanted = sample_of(agent, scope, size)
    _trace(agent, wanted, progress)
    return len(wanted)


def _trace(agent: Agent, wanted: list[int], progress: Callable[[int, int], None]) -> None:
    for at in range(0, len(wanted), _TURNS_PER_STEP):
        progress(at, len(wanted))
        step = wanted[at : at + _TURNS_PER_STEP]
        missing = Turn.objects.filter(pk__in=set(step) - SourceSample.objects.in_bulk(step).keys())
        if turns := with_prompts(missing.select_related("agent")).in_bulk():
            samples = {pk: _counted(read_for_tracing(turn)) for pk, turn in turns.items()}
            with agent_transaction(agent.uuid):
                # A turn may have been pruned or sent again since it was read.
                replies = missing.values_list("pk", "response_text")
                same = [samples[pk] for pk, reply in replies if pk in turns and turns[pk].response_text == reply]
                SourceSample.objects.bulk_create(same, ignore_conflicts=True)


def _counted(record: TurnRecord) -> SourceSample:
    sentences = [each for each in Tracer(record).sentences() if each.verdict is not Verdict.NONE]
    tokens = Counter[str]()
    for call in record.calls:
        tokens += call.tokens_by_provider() + Counter({TEMPLATE: call.template_tokens})
    sourced = Counter(credited_to(each.lines[0], record.turn) for each in sentences if each.lines)
    return SourceSample(turn_id=record.turn.pk, sentences=len(sentences), sourced=sourced, tokens=tokens)


def _clear(agent: Agent, turn_ids: Sequence[int]) -> None:
    SourceSample.objects.filter(turn__in=turn_ids).delete()


# Nothing is traced while recording. A turn that is sent again loses its row, and is traced anew when it is wanted.
SOURCE_SAMPLES = TurnTable(fill=lambda agent, records: None, clear=_clear)
