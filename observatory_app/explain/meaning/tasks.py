"""What the model reads, in this order: the turn that is open, badly rated and flagged turns, and then a sample."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from django.db import OperationalError
from django.db.models import QuerySet

from observatory_app.explain.meaning.keeping import STATE
from observatory_app.explain.meaning.model import Model, ModelProblem, chosen_name
from observatory_app.explain.meaning.readings import is_read, read_turn
from observatory_app.explain.search.filters import QueryFilterSet
from observatory_app.explain.sources.samples import Scope, sample_of
from observatory_app.explain.sources.shares import SAMPLE_SIZE
from observatory_app.jobs.leases import Lease, Stopped
from observatory_app.jobs.queue import enqueue
from observatory_app.jobs.tasks import task
from observatory_app.models import Agent, Reading, Status, Turn
from observatory_app.models.flags import ANY
from observatory_app.storage.paging import TURN_ORDER, newest_first
from observatory_app.text import times

MOST_NOTABLE = 1_000
# Unasked, it reads for this long and then rests as long, which is half of a core.
_WORK_SECONDS = 10
_LOOK_SECONDS = 0.2
# The reading of an open turn holds this, and any other waits for it before each sentence.
_open_turn = threading.Lock()


def ask_to_read(turn: Turn) -> bool:
    """Returns whether a reading is still to come. What a running turn has said so far is not yet its reply."""
    if not STATE.will_read or turn.stored_status == Status.RUNNING or is_read(turn, chosen_name()):
        return False
    # A busy store must not fail a read. The next one asks again.
    with suppress(OperationalError):
        enqueue(read_open_turn, turn.pk, turn_id=turn.pk)
    return True


def wait_until_read(turn: Turn, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while Turn.objects.filter(pk=turn.pk).exists() and ask_to_read(turn) and time.monotonic() < deadline:
        time.sleep(_LOOK_SECONDS)


@task("read-open-turn", can_run=lambda: STATE.ready is not None)
def read_open_turn(lease: Lease, turn_id: int) -> None:
    with _open_turn:
        _read(turn_id, lease.check)


@task("read-turns", every=_WORK_SECONDS * 1_000, can_run=lambda: STATE.ready is not None)
def read_unasked(lease: Lease) -> None:
    def give_way() -> None:
        with _open_turn:
            lease.check()

    deadline = time.monotonic() + _WORK_SECONDS
    for key in unread(list(Agent.objects.filter(needs_rebuild=False)), chosen_name()):
        _read(key, give_way)
        if time.monotonic() > deadline:
            break


def read_all(model: Model, agents: list[Agent], progress: Callable[[int, int], None]) -> None:
    """Reads what a server would."""
    keys = list(dict.fromkeys(unread(agents, model.name)))
    for done, key in enumerate(keys):
        progress(done, len(keys))
        read_turn(model, key)


def unread(agents: list[Agent], name: str) -> Iterator[int]:
    """The agents take turns, so that a busy one does not keep the model to itself."""
    day_ago = times.now() - times.DAY
    groups: list[Callable[[Agent], list[int]]] = [
        lambda agent: _newest(agent, rating="bad"),
        lambda agent: _newest(agent, flag=ANY),
        lambda agent: sample_of(agent, Scope(since=day_ago), SAMPLE_SIZE),
        lambda agent: sample_of(agent, Scope(), SAMPLE_SIZE),
    ]
    for group in groups:
        waiting = [_without_read(group(agent), name) for agent in agents]
        yield from filter(None, itertools.chain.from_iterable(itertools.zip_longest(*waiting)))


def _newest(agent: Agent, **filters: str) -> list[int]:
    turns: QuerySet[Turn] = QueryFilterSet(filters, agent.turn_set.exclude(stored_status=Status.RUNNING)).qs
    return list(newest_first(turns, TURN_ORDER).values_list("pk", flat=True)[:MOST_NOTABLE])


def _without_read(keys: list[int], name: str) -> list[int]:
    read = set(Reading.objects.filter(turn__in=keys, model=name).values_list("turn", flat=True))
    return [key for key in keys if key not in read]


def _read(key: int, before_sentence: Callable[[], None]) -> None:
    """If the model's process has ended, the job waits for the next."""
    if (model := STATE.ready) is None:
        raise Stopped
    try:
        with suppress(Agent.DoesNotExist):
            read_turn(model, key, before_sentence)
    except ModelProblem:
        raise Stopped from None
