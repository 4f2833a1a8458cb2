"""Tells the receivers in the settings when trouble opens or resolves. Each message is a job, so it is retried."""

import hashlib
import logging
import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from uuid import uuid4

from django.conf import settings

from observatory_app.access.audit import Action, record_audit
from observatory_app.jobs.leases import Lease
from observatory_app.jobs.queue import enqueue
from observatory_app.jobs.tasks import task
from observatory_app.models import Agent, FailedAlert, Finding, Job, Turn, Watch
from observatory_app.notice.findings.kind import Kind
from observatory_app.storage.locks import agent_transaction
from observatory_app.text import times

logger = logging.getLogger(__name__)

# Trouble whose latest turn or rating is older than this was sent late, and alerts nobody.
_LIVE = 2 * times.HOUR
_GIVES_UP_AFTER = times.DAY
_FAILURES_SHOWN_FOR = 7 * times.DAY
# Apprise waits four seconds for an answer, which a webhook that starts cold does not meet. Mail servers scan first.
_PATIENCE_SECONDS, _MAIL_PATIENCE_SECONDS = 60, 120


class Undelivered(Exception):
    """Its message names no address, since those hold secrets."""


class Problem(NamedTuple):
    # This completes "The receiver …".
    text: str
    # A receiver that has the message would get it twice.
    may_have_arrived: bool = False


def announce_start(finding: Finding, kind: Kind, seen_at: int) -> None:
    """The caller holds the agent's lock, so each change of state is announced once however many servers look."""
    is_wanted = (
        kind.is_trouble and settings.OBSERVATORY_ALERT_URLS and not (_is_hushed(finding) or finding.is_announced)
    )
    is_told = finding.part_of and finding.part_of.is_announced
    if is_wanted and not is_told and _is_live(finding, kind, seen_at):
        _announce(finding)


def announce_end(finding: Finding) -> None:
    if finding.is_announced:
        _announce(finding)


def choose_environments(agent: Agent, choices: Mapping[str, bool], operator: str) -> None:
    """Sets whether each of these environments alerts. Any other stays as it is, and a new one alerts."""
    with agent_transaction(agent.uuid) as locked:
        before = set(locked.silenced_environments)
        silenced = (before - choices.keys()) | {name for name, alerts in choices.items() if not alerts}
        if silenced != before:
            locked.silenced_environments = sorted(silenced)
            locked.save(update_fields=["silenced_environments"])
            record_audit(operator, Action.CHOOSE_ALERTS, agent=locked, rows=len(silenced ^ before), unit="environment")


def failed_alerts(agent: Agent) -> list[tuple[str, FailedAlert]]:
    """Returns the latest first, each with the name under which its receiver is shown."""
    names = {_name_of(address): label for label, address in receivers().items()}
    lately = FailedAlert.objects.filter(finding__agent=agent, tried_at__gt=times.now() - _FAILURES_SHOWN_FOR)
    lately = lately.filter(receiver__in=names).select_related("finding").order_by("-tried_at")
    return [(names[each.receiver], each) for each in lately]


def receivers() -> dict[str, str]:
    """Returns the addresses by names that show none of their secrets."""
    addresses = enumerate(settings.OBSERVATORY_ALERT_URLS, 1)
    return {f"Receiver {number}, {address.partition('://')[0]}://…": address for number, address in addresses}


def _is_hushed(finding: Finding) -> bool:
    return finding.is_muted or finding.environment in finding.agent.silenced_environments


def _announce(finding: Finding) -> None:
    finding.is_announced = finding.is_open
    finding.save(update_fields=["is_announced"])
    for address in () if _is_hushed(finding) else settings.OBSERVATORY_ALERT_URLS:
        enqueue(
            deliver,
            uuid4(),
            is_open=finding.is_open,
            queued_at=times.now(),
            finding_id=finding.pk,
            receiver=_name_of(address),
        )


@task("alert", can_run=lambda: bool(settings.OBSERVATORY_ALERT_URLS))
def deliver(lease: Lease, finding_id: int, receiver: str, is_open: bool, queued_at: int) -> None:
    address = next((each for each in settings.OBSERVATORY_ALERT_URLS if _name_of(each) == receiver), None)
    finding = Finding.objects.select_related("agent").filter(pk=finding_id).first()
    if address is None or finding is None:
        logger.warning("An alert was dropped, since its receiver or its finding has gone")
        return
    is_last_try = times.now() > queued_at + _GIVES_UP_AFTER
    related = [pk for pk in (finding_id, finding.previous_id) if pk]
    same = Job.objects.filter(task=deliver.name, arguments__finding_id__in=related, arguments__receiver=receiver)
    if same.filter(pk__lt=lease.job.pk).exists() and not is_last_try:
        raise Undelivered("An earlier alert about this trouble must go first.")
    link = f"{settings.OBSERVATORY_ADDRESS}/agents/{finding.agent.uuid}/findings/{finding.pk}/"
    where = f" ({finding.environment})" if finding.environment else ""
    title = f"{finding.agent}{where}: {finding.kind}{'' if is_open else ' resolved'}"
    lead = "" if is_open else "Resolved by an operator: " if finding.resolved_by else "Resolved: "
    lead = "Back again: " if is_open and finding.previous_id else lead
    problem = send(address, title, f"{lead}{finding.title}\n{link}", "failure" if is_open else "success")
    is_retried = bool(problem and not problem.may_have_arrived and not is_last_try)
    _note(finding, receiver, is_open, problem, is_retried)
    if is_retried:
        raise Undelivered("A receiver did not take an alert.")


def send(address: str, title: str, body: str, tone: str) -> Problem | None:
    # A server that sends no alerts need not load Apprise's hundred plugins.
    from apprise import Apprise, NotifyFormat, NotifyType

    apprise = Apprise(address)
    service = apprise[0]
    # Mail has one limit for every step, so a wait does not tell whether the message was handed over.
    is_mail = address.startswith("mailto")
    if is_mail and "cto=" not in address:
        service.socket_connect_timeout = _MAIL_PATIENCE_SECONDS
    if "rto=" not in address:
        service.socket_read_timeout = _PATIENCE_SECONDS
    began = time.monotonic()
    if apprise.notify(body, title, NotifyType(tone), NotifyFormat.TEXT):
        return None
    # Apprise does not say why it failed, but only the wait for an answer lasts this long.
    waited, to_connect, to_answer = (
        time.monotonic() - began,
        service.socket_connect_timeout,
        service.socket_read_timeout,
    )
    if not is_mail and waited >= to_answer and not to_answer <= to_connect <= waited:
        return Problem(f"did not answer within {to_answer:g} s", may_have_arrived=True)
    return Problem("refused it, or could not be reached")


def _note(finding: Finding, receiver: str, is_open: bool, problem: Problem | None, is_retried: bool) -> None:
    which: dict[str, Any] = {"finding": finding, "receiver": receiver, "is_opening": is_open}
    if problem is None and not FailedAlert.objects.filter(**which).exists():
        return
    with agent_transaction(finding.agent.uuid):
        if problem is None:
            FailedAlert.objects.filter(**which).delete()
        elif Finding.objects.filter(pk=finding.pk).exists():
            fields = {"problem": problem.text, "is_retried": is_retried, "tried_at": times.now()}
            FailedAlert.objects.update_or_create(fields, **which)


def _is_live(finding: Finding, kind: Kind, seen_at: int) -> bool:
    agent, watch = finding.agent, Watch.objects.filter(agent=finding.agent_id).first()
    # Silence is live if the last turn before it arrived as it happened.
    latest = (agent.last_contact or 0) if kind.is_absence else times.now()
    if kind.is_absence and Turn.objects.filter(agent=agent, timestamp__gt=max(seen_at, latest - _LIVE)).exists():
        # That contact was another environment's, so the silence is live however long it took to notice.
        latest = seen_at
    return not agent.is_demo and seen_at > max(latest - _LIVE, watch.imported_until if watch else 0)


def _name_of(address: str) -> str:
    return hashlib.sha256(address.encode()).hexdigest()[:12]
