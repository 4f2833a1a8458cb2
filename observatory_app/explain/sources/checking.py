"""Checks recorded turns in the background, and flags those whose words or deeds do not agree with their sources."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.db import DatabaseError
from django.db.models import F, QuerySet

from observatory_app.explain.sources.arguments import ArgumentTracer
from observatory_app.explain.sources.pieces import Reader
from observatory_app.explain.sources.prompts import read_for_tracing
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.explain.sources.verdicts import Checker, Verdict
from observatory_app.jobs.giving_way import give_way
from observatory_app.jobs.leases import Lease
from observatory_app.jobs.tasks import task
from observatory_app.models import Agent, Status, Turn, Watch
from observatory_app.models.flags import CHECKED_FLAGS, Flag
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.reads import with_prompts
from observatory_app.text import times
from observatory_app.turns.records import TurnRecord

logger = logging.getLogger(__name__)

OFF = "off"
MOST_WAITING = 10_000
_TURNS_PER_STEP = 50
# It works for about a second and then rests for two, which leaves most of a core to requests.
_WORK_SECONDS, _REST = 1.0, 2_000


def is_checking() -> bool:
    return bool(settings.OBSERVATORY_CHECKER != OFF)


def unchecked(agent: Agent | None = None) -> QuerySet[Turn]:
    turns = Turn.objects.filter(checked_at=None)
    return turns.filter(agent=agent) if agent else turns


def backlog_of(agent: Agent) -> int:
    """Returns how many turns wait to be checked, up to a limit. The few that have only just come do not count."""
    count = unchecked(agent).values("pk")[:MOST_WAITING].count()
    return count if count > _TURNS_PER_STEP else 0


@task("check", every=_REST, can_run=lambda: is_checking() and unchecked().exists())
def check_newest(lease: Lease) -> None:
    """The newest go first, so that under too much load those that are checked are spread over the whole time."""
    agents = [agent for agent in Agent.objects.filter(needs_rebuild=False) if unchecked(agent).exists()]
    for agent in agents:
        deadline, reader = time.monotonic() + _WORK_SECONDS / len(agents), Reader()
        with suppress(Agent.DoesNotExist):
            while _take_step(agent, reader, deadline) and time.monotonic() < deadline:
                lease.check()


def check_all(agent: Agent, progress: Callable[[int, int], None]) -> int:
    """Returns the number of turns that it checked."""
    done, total, reader = 0, unchecked(agent).count(), Reader()
    while done < total and (count := _take_step(agent, reader, time.monotonic() + _WORK_SECONDS)):
        done += count
        progress(done, total)
    return done


def flags_earned(record: TurnRecord, reader: Reader, checker: Checker | None = None) -> int:
    tracer = Tracer(record, checker=checker, reader=reader, with_trails=False)
    # What a running turn has said so far is not yet its reply.
    sentences = [] if record.turn.stored_status == Status.RUNNING else tracer.sentences()
    handovers, arguments = tracer.handovers(), ArgumentTracer(tracer).arguments()
    says_otherwise = any(each.verdict is Verdict.DIFFERS for each in sentences) or handovers
    earned = {
        Flag.DIFFERS: says_otherwise or any(each.differs for each in arguments),
        Flag.INVENTED_ARGUMENT: any(each.invented for each in arguments),
        Flag.STEERED: any(each.steering for each in arguments),
    }
    return sum(flag.value for flag, is_earned in earned.items() if is_earned)


def _take_step(agent: Agent, reader: Reader, deadline: float) -> int:
    keys = list(unchecked(agent).order_by("-pk").values_list("pk", flat=True)[:_TURNS_PER_STEP])
    earned: dict[int, int] = {}
    as_read: dict[int, tuple[object, ...]] = {}
    for turn in with_prompts(Turn.objects.filter(pk__in=keys).order_by("-pk")).iterator(10):
        give_way()
        turn.agent = agent
        earned[turn.pk] = _flags_of(turn, reader)
        as_read[turn.pk] = turn.response_text, turn.stored_status, bytes(turn.body.outline)
        if time.monotonic() > deadline:
            break
    if earned:
        _save(agent, earned, as_read)
    return len(earned)


def _flags_of(turn: Turn, reader: Reader) -> int:
    # An erasure may have taken out the very line that a reply or a value came from.
    if turn.scrubbed:
        return turn.flags & CHECKED_FLAGS
    try:
        return flags_earned(read_for_tracing(turn), reader)
    except DatabaseError:
        raise
    except Exception as error:
        # One odd turn must not hold up all those behind it. The error's text may quote the turn.
        logger.error("Checking turn %s failed with a %s", turn.interaction_id, type(error).__name__)
        return 0


def _save(agent: Agent, earned: dict[int, int], as_read: dict[int, tuple[object, ...]]) -> None:
    with agent_transaction(agent.uuid):
        # A turn that was sent again since it was read waits for the next step. One that a model has read is done.
        waiting = unchecked(agent).filter(pk__in=earned)
        stored = waiting.values_list("pk", "response_text", "stored_status", "body__outline")
        same = [pk for pk, reply, status, outline in stored if as_read[pk] == (reply, status, bytes(outline))]
        save_flags(agent, {pk: earned[pk] for pk in same})


def save_flags(agent: Agent, earned: dict[int, int]) -> None:
    """The caller holds the agent's lock."""
    now = times.now()
    for flags in set(earned.values()):
        turns = Turn.objects.filter(pk__in=[pk for pk in earned if earned[pk] == flags])
        turns.update(checked_at=now, flags=F("flags").bitand(~CHECKED_FLAGS).bitor(flags))
    if any(earned.values()):
        Watch.objects.filter(agent=agent).update(judged_at=now)
