"""Puts open findings with one cause under the most important of them.

A kind says what a finding may have in common with others by the marks in its details.
"""

from observatory_app.models import Agent, Finding
from observatory_app.notice.findings.kinds import KINDS
from observatory_app.text import times

# A start that is read from a sample of a fortnight may be some hours off.
_TOGETHER = 6 * times.HOUR


def regroup(agent: Agent) -> None:
    """The caller holds the agent's lock."""
    groups: list[list[Finding]] = []
    for finding in Finding.objects.filter(agent=agent, is_open=True).order_by("-importance", "-since", "-pk"):
        group = next((each for each in groups if _belongs(finding, each)), None)
        leader = group[0].pk if group else None
        if finding.part_of_id != leader:
            Finding.objects.filter(pk=finding.pk).update(part_of=leader)
            # Its parts that have closed move with it, so that no part has parts.
            finding.parts.filter(is_open=False).update(part_of=leader or finding.pk)
        if group:
            group.append(finding)
        else:
            groups.append([finding])


def _belongs(finding: Finding, group: list[Finding]) -> bool:
    marks = {mark for each in group for mark in each.details.get("marks", ())}
    starts = [each.since for each in group if KINDS[each.kind].is_dated and KINDS[finding.kind].is_dated]
    return (
        (finding.environment, finding.is_muted) == (group[0].environment, group[0].is_muted)
        and not marks.isdisjoint(finding.details.get("marks", ()))
        and all(abs(finding.since - start) <= _TOGETHER for start in starts)
    )
