"""Decides when to look. Outages are looked for every few seconds, and everything else when there is time."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from django.db import DatabaseError
from django.db.models import Q, Sum

from observatory_app.jobs.leases import Lease, Stopped
from observatory_app.jobs.tasks import task
from observatory_app.models import Agent, Finding, Status, Tally, Turn, Watch
from observatory_app.models.turns import ENVIRONMENT
from observatory_app.notice.findings.history import WINDOW, History
from observatory_app.notice.findings.kinds import KINDS, failures, provider_errors, steered_call
from observatory_app.notice.findings.records import drop_unsupported, look
from observatory_app.storage.catching_up import caught_up
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.periods import values_of
from observatory_app.text import times

logger = logging.getLogger(__name__)

_EVERY = 15_000
_LEAST_ERRORS = 3
# After a full look an agent rests this many times as long, which keeps looking under 1% of a core.
_REST_FACTOR = 150
_SHORTEST_REST, _LONGEST_REST = 30_000, times.HOUR
# Silence, and turns that never finish, show without anything arriving.
_IDLE_REST = 10 * times.MINUTE
# Old turns that arrived this lately may be one batch of a history, with more to come.
_BETWEEN_BATCHES = 5 * times.MINUTE
# A turn is dated by its start, so one that arrives live may be some minutes old.
_LIVE_WITHIN = times.QUARTER_HOUR
# An agent may have an environment for each branch, and a look at one takes about a second.
MOST_ENVIRONMENTS = 20
_WHILE_IDLE = ("quiet", "failures")


@task("watch-outages", every=_EVERY)
def watch_outages(lease: Lease) -> None:
    now = times.now()
    # A turn may be flagged long after it came.
    judged = Watch.objects.filter(judged_at__gte=now - 4 * _EVERY).values("agent")
    for agent in Agent.objects.filter(Q(last_contact__gte=now - 4 * _EVERY) | Q(pk__in=judged), needs_rebuild=False):
        lease.check()
        with suppress(Agent.DoesNotExist):
            look_for_outages(agent, now)


@task("examine", every=_EVERY)
def examine_agents(lease: Lease) -> None:
    watches, now = Watch.objects.in_bulk(), times.now()
    for agent in Agent.objects.filter(needs_rebuild=False):
        watch = watches.get(agent.pk) or Watch(agent=agent)
        is_changed = max(agent.last_contact or 0, watch.judged_at) >= watch.examined_at
        try:
            if is_changed and now >= watch.rests_until:
                examine(agent, lease.check, may_be_filling=True)
            elif now >= watch.rests_until + _IDLE_REST:
                _look_while_idle(agent, now)
        except (Stopped, DatabaseError):
            raise
        except Exception:
            # One agent's odd turns must not keep the others from being examined.
            logger.exception("Looking for the findings of agent %s failed", agent.uuid)
            _rest(agent, rests_until=now + _LONGEST_REST)


def look_for_outages(agent: Agent, now: int) -> None:
    caught_up(agent.uuid)
    lately = Tally.objects.filter(agent=agent, span=times.QUARTER_HOUR, start__gt=now - 2 * times.QUARTER_HOUR)
    failing = lately.filter(kind=Tally.Kind.STATUS, name__in=(Status.FAILED, Status.TIMEOUT))
    failed = failing.values_list("environment").annotate(n=Sum("turns")).filter(n__gte=_LEAST_ERRORS)
    erring = lately.filter(kind=Tally.Kind.PROVIDER).values_list("environment", "name").annotate(n=Sum("errors"))
    found = Finding.objects.filter(agent=agent, is_open=True, kind__in=(*_WHILE_IDLE, provider_errors.KIND.name))
    # Each is an environment, a kind of finding, and the provider if that kind has one.
    suspected = {
        *found.values_list("environment", "kind", "provider_name"),
        *((environment, failures.KIND.name, "") for environment, _ in failed),
        *((each, provider_errors.KIND.name, name) for each, name, _ in erring.filter(n__gte=_LEAST_ERRORS)),
    }
    for history in _histories(agent, now):
        environment = history.environment
        history.is_filling = _is_filling(history)
        history.providers = {name for each, _, name in suspected if each == environment and name}
        kinds = {steered_call.KIND.name} | {kind for each, kind, _ in suspected if each == environment}
        for name in (name for name in KINDS if name in kinds):
            _look(history, name)


def examine(agent: Agent, check: Callable[[], None] = lambda: None, *, may_be_filling: bool = False) -> None:
    began, cpu = times.now(), time.thread_time()
    for history in _histories(agent, began, check):
        history.is_filling = may_be_filling and _is_filling(history)
        for name in KINDS:
            _look(history, name)
    drop_unsupported(agent)
    rest = min(max(round(_REST_FACTOR * 1000 * (time.thread_time() - cpu)), _SHORTEST_REST), _LONGEST_REST)
    _rest(agent, examined_at=began, rests_until=times.now() + rest)


def examine_all_turns(agent: Agent, progress: Callable[[int], None]) -> None:
    """Earlier fortnights overlap by half, and add only to the change log. `progress` is given the time reached."""
    for history in _histories(agent, times.now()):
        moments = history.all_turns.order_by("timestamp").values_list("timestamp", flat=True)
        end = moments.first()
        while end is not None and (end := end + WINDOW // 2) < history.end:
            progress(end)
            _look(History(agent, end, environment=history.environment), "prompt-change")
            end = moments.filter(timestamp__gte=end).first()
    examine(agent)


def _look_while_idle(agent: Agent, now: int) -> None:
    for history in _histories(agent, now):
        history.is_filling = _is_filling(history)
        for name in _WHILE_IDLE if now - history.end < WINDOW else ("quiet",):
            _look(history, name)
    drop_unsupported(agent)
    _rest(agent, rests_until=now)


def _histories(agent: Agent, now: int, check: Callable[[], None] = lambda: None) -> Iterator[History]:
    """The busiest environments of the last fortnight come first, then those of all time. Open findings are followed."""
    caught_up(agent.uuid)
    ranked = [name for since in (now - WINDOW, None) for name, _ in values_of(agent, ENVIRONMENT, since).most_common()]
    followed = Finding.objects.filter(agent=agent, is_open=True).values_list("environment", flat=True)
    for environment in dict.fromkeys([*list(dict.fromkeys(ranked))[:MOST_ENVIRONMENTS], *followed]):
        if (history := History(agent, now, check, environment=environment)).end:
            yield history


def _look(history: History, name: str) -> None:
    look(history, KINDS[name])


def _is_filling(history: History) -> bool:
    """Another environment's live turns explain the contact, and must not hide that this one has fallen silent."""
    agent, now = history.agent, history.now
    if now - (agent.last_contact or 0) >= _BETWEEN_BATCHES:
        return False
    live = Turn.objects.filter(agent=agent, timestamp__gt=now - _LIVE_WITHIN)
    return history.end > now - _LIVE_WITHIN or not live.exists()


def _rest(agent: Agent, **moments: int) -> None:
    with suppress(Agent.DoesNotExist), agent_transaction(agent.uuid):
        Watch.objects.update_or_create(agent=agent, defaults=moments)
