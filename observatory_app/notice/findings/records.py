"""Stores what a look makes of the findings, and what operators do to them."""

from collections.abc import Sequence

from observatory_app.models import Agent, Evidence, FailedAlert, Finding, Turn
from observatory_app.notice.findings.alerts import announce_end, announce_start
from observatory_app.notice.findings.causes import regroup
from observatory_app.notice.findings.history import History
from observatory_app.notice.findings.kind import Ending, Kind
from observatory_app.notice.findings.life import Step, advance, close
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.words import Removal, WordTable
from observatory_app.text import limits, times
from observatory_app.text.cutting import cut

# A look may change these. The others are set when a finding opens, or by an operator.
_FOLLOWED = ("is_open", "resolved_at", "covers_until", "ending", "title", "importance", "details")
_OF_ALL = "of all environments"


def look(history: History, kind: Kind) -> None:
    """A look takes too long to hold the lock. So it starts again if a finding opened or closed meanwhile."""
    while True:
        states = _states(history.reread(kind.name))
        if not (steps := list(advance(history, kind))):
            return
        with agent_transaction(history.agent.uuid) as agent:
            if states == _states(history.reread(kind.name)):
                _store(agent, kind, steps)
                return


def resolve(finding: Finding, operator: str) -> None:
    """Closes it, and those shown with it. Only turns that come after the latest can show a return."""
    with agent_transaction(finding.agent.uuid) as agent:
        now = times.now()
        for each in _with_parts(finding):
            if each.is_open:
                latest = History(agent, now, environment=each.environment).end
                close(each, Ending(max(now, each.since), "", max(latest, each.since)))
                each.resolved_by = cut(operator, limits.NAME_CHARS)
                each.save()
                announce_end(each)
        regroup(agent)


def set_muted(finding: Finding, is_muted: bool) -> None:
    with agent_transaction(finding.agent.uuid) as agent:
        Finding.objects.filter(pk__in=[each.pk for each in _with_parts(finding)]).update(is_muted=is_muted)
        regroup(agent)


def drop_unsupported(agent: Agent) -> None:
    """A finding goes with the last of its turns."""
    if (unsupported := Finding.objects.filter(agent=agent, evidence=None)).exists():
        with agent_transaction(agent.uuid):
            unsupported.delete()
            regroup(agent)


def _with_parts(finding: Finding) -> list[Finding]:
    stored = Finding.objects.filter(pk=finding.pk).first()
    return [stored, *stored.parts.filter(is_open=stored.is_open, is_muted=stored.is_muted)] if stored else []


def _states(findings: Sequence[Finding]) -> set[tuple[int, bool]]:
    return {(each.pk, each.is_open) for each in findings}


def _store(agent: Agent, kind: Kind, steps: Sequence[Step]) -> None:
    for finding, turns, _, _ in steps:
        if finding.pk:
            finding.save(update_fields=_FOLLOWED)
        else:
            _link(finding)
            finding.save()
        _keep_evidence(finding, turns)
    regroup(agent)
    for step in steps:
        finding = Finding.objects.get(pk=step.finding.pk)
        if step.is_mistaken and not finding.is_announced:
            finding.delete()
        elif finding.is_open:
            announce_start(finding, kind, step.seen_at)
        else:
            announce_end(finding)


def _link(finding: Finding) -> None:
    """A return follows the last of its like. It is muted only if it is known to have a muted one's cause."""
    alike = Finding.objects.filter(agent=finding.agent, kind=finding.kind, key=finding.key)
    earlier = alike.filter(environment=finding.environment, is_open=False)
    finding.previous = earlier.order_by("since", "pk").last()
    like = earlier.filter(cause=finding.cause).order_by("since", "pk").last()
    finding.is_muted = bool(finding.cause and like and like.is_muted)
    # A finding from before an upgrade was about every environment, so operators already know of this part of it.
    for whole in alike.filter(details__has_key=_OF_ALL).exclude(environment=finding.environment):
        told = whole.details[_OF_ALL]
        if finding.since <= told["until"] and finding.is_open:
            finding.is_muted |= whole.is_muted
            finding.is_announced |= told["announced"]


def _keep_evidence(finding: Finding, turns: Sequence[int]) -> None:
    kept = set(Turn.objects.filter(pk__in=turns).values_list("pk", flat=True))
    if kept:
        finding.evidence.all().delete()
        Evidence.objects.bulk_create(
            Evidence(finding=finding, turn_id=pk, position=at) for at, pk in enumerate(turns) if pk in kept
        )


def _drop_named(removal: Removal) -> int:
    """The name of a provider, a model or an environment could hold the words."""
    findings = Finding.objects.filter(agent=removal.agent)
    named = [
        each.pk
        for each in findings
        if any(map(removal.editor_for(Turn(timestamp=each.since)), (each.title, each.environment)))
    ]
    if not removal.dry_run:
        findings.filter(pk__in=named).delete()
    return len(named)


FINDINGS = WordTable([Finding, FailedAlert], remove_words=_drop_named)
