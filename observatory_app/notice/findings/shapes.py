"""Findings as they are listed and read. What one quotes comes from its turns, and so goes when they do."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from typing_extensions import TypedDict

from observatory_app.models import Agent, Evidence, Finding, Turn
from observatory_app.models.turns import ENVIRONMENT, has_metadata
from observatory_app.notice.findings.kind import Kind, Remedy
from observatory_app.notice.findings.kinds import KINDS
from observatory_app.storage.reads import read_prompts, with_prompts
from observatory_app.text.cutting import clip
from observatory_app.turns.records import TurnRecord

STATES = {
    "open": Q(is_open=True, is_muted=False),
    "resolved": Q(is_open=False, is_muted=False),
    "muted": Q(is_muted=True),
}
_QUOTED_CHARS = 1_000


class FindingData(TypedDict):
    id: str
    kind: str
    environment: str | None
    state: str
    title: str
    providerName: str | None
    text: str | None
    since: int
    resolvedAt: int | None
    interactionIds: list[str]
    nextStep: str
    ending: str | None
    resolvedBy: str | None
    previousId: str | None
    partOf: str | None


class Shown(NamedTuple):
    finding: Finding
    kind: Kind
    records: list[TurnRecord]
    text: str | None

    @classmethod
    def of(cls, finding: Finding) -> "Shown":
        keys, kind = list(finding.evidence.values_list("turn", flat=True)), KINDS[finding.kind]
        turns = with_prompts(Turn.objects.select_related("rating", "pin", "agent")).in_bulk(keys)
        records = [read_prompts(turns[key]) for key in keys if key in turns]
        text = kind.quote(finding, records)
        return cls(finding, kind, records, text and text[:_QUOTED_CHARS])

    @property
    def remedy(self) -> Remedy | None:
        return self.kind.remedy(self.finding, self.records, self.text)

    @property
    def is_error(self) -> bool:
        return bool(self.finding.details.get("quotes") == "error")

    @property
    def is_value(self) -> bool:
        return bool(self.finding.details.get("quotes") == "metadata")

    @property
    def is_line(self) -> bool:
        """Says whether the finding blames the line that it quotes."""
        return bool(self.finding.details.get("quotes") == "line")


def findings_in(agent: Agent, state: str | None, metadata: Sequence[str] = ()) -> QuerySet[Finding]:
    return _listed(state).filter(_about(metadata), agent=agent)


def leading_in(agent: Agent, state: str, metadata: Sequence[str] = ()) -> QuerySet[Finding]:
    """Returns one finding for each cause. The others are its parts."""
    return _leading(state).filter(_about(metadata), agent=agent)


def parts_of(findings: Sequence[Finding]) -> dict[int, list[Finding]]:
    """Returns, by each one's key, the findings in the same state that have its cause."""
    parts = list(_listed(None).filter(part_of__in=findings).order_by("-importance"))
    return {f.pk: [each for each in parts if (each.part_of_id, each.state) == (f.pk, f.state)] for f in findings}


def open_counts() -> dict[int, int]:
    """Counts the causes, by the key of their agent."""
    return dict(_leading("open").values_list("agent").annotate(Count("pk")))


def _about(metadata: Sequence[str]) -> Q:
    """A finding has an environment of its own. For any other key, one of the turns that show it must match."""
    own = [pair for pair in metadata if pair.startswith(f"{ENVIRONMENT}=")]
    others = has_metadata((pair for pair in metadata if pair not in own), via="turn__")
    return has_metadata(own) & (Q(Exists(Evidence.objects.filter(others, finding=OuterRef("pk")))) if others else Q())


def _listed(state: str | None) -> QuerySet[Finding]:
    supported = Exists(Evidence.objects.filter(finding=OuterRef("pk")))
    return Finding.objects.filter(supported, STATES[state] if state else Q())


def _leading(state: str) -> QuerySet[Finding]:
    return _listed(state).exclude(Exists(_listed(state).filter(pk=OuterRef("part_of"))))


def order_of(state: str) -> tuple[str, ...]:
    return ("importance", "since", "pk") if state == "open" else ("since", "importance", "pk")


def present_finding(shown: Shown) -> FindingData:
    finding = shown.finding
    error = f" The commonest error: {clip(shown.text, 200)}" if shown.is_error and shown.text else ""
    return {
        "id": str(finding.pk),
        "kind": finding.kind,
        "environment": finding.environment or None,
        "state": finding.state,
        "title": finding.title + error,
        "providerName": finding.provider_name or None,
        "text": shown.text,
        "since": finding.since,
        "resolvedAt": finding.resolved_at,
        "interactionIds": [str(record.turn.interaction_id) for record in shown.records],
        "nextStep": shown.kind.next_step,
        "ending": finding.ending or None,
        "resolvedBy": finding.resolved_by or None,
        "previousId": str(finding.previous_id) if finding.previous_id else None,
        "partOf": str(finding.part_of_id) if finding.part_of_id else None,
    }
