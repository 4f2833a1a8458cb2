"""Decides when to look. Outages are looked for every few seconds, and everything else when there is time."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from django.db import DatabaseError
from django.db.models import Q, Sum

from observatory_app.jobs.leases import Lease, Stopped
from observatory_app.jobs.tasks import task
from observatory_app.models import Agent, Finding, Status, Tally, Turn, Watch
from observatory_app.notice.findings.history import WINDOW, History
from observatory_app.notice.findings.kinds import KINDS, failures, provider_errors, steered_call
from observatory_app.notice.findings.records import drop_unsupported, look
from observatory_app.storage.locks import agent_transaction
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
                examine(agent, lease.check, is_filling=_is_filling(agent, now))
            elif now >= watch.rests_until + _IDLE_REST:
                _look_while_idle(agent, now)
        except (Stopped, DatabaseError):
            raise
        except Exception:
            # One agent's odd turns must not keep the others from being examined.
            logger.exception("Looking for the findings of agent %s failed", agent.uuid)
            _rest(agent, rests_until=now + _LONGEST_REST)


def look_for_outages(agent: Agent, now: int) -> None:
    lately = Tally.objects.filter(agent=agent, span=times.QUARTER_HOUR, start__gt=now - 2 * times.QUARTER_HOUR)
    found = Finding.objects.filter(agent=agent, is_open=True, kind__in=(*_WHILE_IDLE, provider_errors.KIND.name))
    is_open, history = list(found.values_list("kind", "provider_name")), History(agent, now)
    history.is_filling = _is_filling(agent, now)
    failed = lately.filter(kind=Tally.Kind.STATUS, name__in=(Status.FAILED, Status.TIMEOUT)).aggregate(n=Sum("turns"))
    if (failed["n"] or 0) >= _LEAST_ERRORS or (failures.KIND.name, "") in is_open:
        _look(history, failures.KIND.name)
    if ("quiet", "") in is_open:
        _look(history, "quiet")
    _look(history, steered_call.KIND.name)
    erring = lately.filter(kind=Tally.Kind.PROVIDER).values_list("name").annotate(n=Sum("errors"))
    names = {name for name, _ in erring.filter(n__gte=_LEAST_ERRORS)} | {name for _, name in is_open if name}
    if names:
        history.providers = names
        _look(history, provider_errors.KIND.name)


def examine(agent: Agent, check: Callable[[], None] = lambda: None, *, is_filling: bool = False) -> None:
    began, cpu = times.now(), time.thread_time()
    history = History(agent, began, check)
    history.is_filling = is_filling
    for name in KINDS if history.end else ():
        _look(history, name)
    drop_unsupported(agent)
    rest = min(max(round(_REST_FACTOR * 1000 * (time.thread_time() - cpu)), _SHORTEST_REST), _LONGEST_REST)
    _rest(agent, examined_at=began, rests_until=times.now() + rest)


def examine_all_turns(agent: Agent, progress: Callable[[int], None]) -> None:
    """Earlier fortnights overlap by half, and add only to the change log. `progress` is given the time reached."""
    moments = Turn.objects.filter(agent=agent).order_by("timestamp").values_list("timestamp", flat=True)
    end, latest = moments.first(), History(agent, times.now()).end
    while end is not None and (end := end + WINDOW // 2) < latest:
        progress(end)
        _look(History(agent, end), "prompt-change")
        end = moments.filter(timestamp__gte=end).first()
    examine(agent)


def _look_while_idle(agent: Agent, now: int) -> None:
    history = History(agent, now)
    history.is_filling = _is_filling(agent, now)
    for name in _WHILE_IDLE if now - history.end < WINDOW else ("quiet",):
        _look(history, name)
    drop_unsupported(agent)
    _rest(agent, rests_until=now)


def _look(history: History, name: str) -> None:
    look(history, KINDS[name])


def _is_filling(agent: Agent, now: int) -> bool:
    return now - (agent.last_contact or 0) < _BETWEEN_BATCHES


def _rest(agent: Agent, **moments: int) -> None:
    with suppress(Agent.DoesNotExist), agent_transaction(agent.uuid):
        Watch.objects.update_or_create(agent=agent, defaults=moments)
