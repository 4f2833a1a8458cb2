"""A tool was called with a recipient that came only from a stranger's text. One call is enough."""

from collections.abc import Iterator, Sequence

from observatory_app.explain.sources.arguments import ArgumentTracer
from observatory_app.explain.sources.prompts import read_for_tracing
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.models import Finding
from observatory_app.models.flags import Flag
from observatory_app.notice.findings.history import History, Place
from observatory_app.notice.findings.kind import MOST_EVIDENCE, Candidate, Ending, Kind, Remedy, covered_until, digest
from observatory_app.turns.chat import tool_provider
from observatory_app.turns.records import TurnRecord


def find(history: History) -> Iterator[Candidate]:
    standing = {each.key for each in history.known(KIND.name) if each.is_open}
    for tool in history.steered_calls:
        if digest(tool) not in standing and (places := _uncovered(history, tool)):
            candidate, name = _described(tool, places), tool_provider(tool)
            candidate.baseline, candidate.details = {"tool": tool}, {"filter": {"flag": Flag.STEERED.label}}
            # A tool that was asked for and never ran has no page.
            if name in history.totals(places[0].timestamp, places[-1].timestamp + 1).providers:
                candidate.provider_name = candidate.details["filter"]["providerName"] = name
            yield candidate


def follow(history: History, finding: Finding) -> Candidate | Ending | None:
    """Later calls that are clean do not undo this one, so it waits for an operator."""
    if places := _uncovered(history, finding.baseline["tool"]):
        return _described(finding.baseline["tool"], places)
    shown = list(finding.evidence.values_list("turn__checked_at", "turn__flags"))
    if shown and all(checked_at and not flags & Flag.STEERED.value for checked_at, flags in shown):
        reason = "Its turns were sent again, and show no steered call."
        return Ending(history.now, reason, finding.since - 1, is_mistaken=True)
    return None


def _uncovered(history: History, tool: str) -> list[Place]:
    covered = covered_until(each for each in history.known(KIND.name) if each.key == digest(tool))
    return [each for each in history.steered_calls.get(tool, ()) if each.timestamp > covered]


def _described(tool: str, places: Sequence[Place]) -> Candidate:
    first, *later = places
    return Candidate(
        digest(tool),
        f"A call of {tool} was steered: its recipient came only from text that neither you nor that user wrote.",
        since=first.timestamp,
        turns=[each.pk for each in (first, *later[1 - MOST_EVIDENCE :])],
        seen_at=places[-1].timestamp,
        cause=digest(tool),
    )


def _quote(finding: Finding, records: Sequence[TurnRecord]) -> str | None:
    for record in records:
        tracer = ArgumentTracer(Tracer(read_for_tracing(record.turn), with_trails=False))
        for value in tracer.values:
            is_wanted = value.deed.tool == finding.baseline["tool"] and value.recipients
            if is_wanted and (argument := tracer.argument(value)) and argument.steering:
                return argument.steering.origin.text
    return None


KIND = Kind(
    "steered-call",
    find,
    follow,
    "Open a turn to see where the recipient came in, and check what the call sent. This shows where a value came from, "
    "not that anyone meant harm. Resolve it to be alerted of the next such call.",
    is_trouble=True,
    quote=_quote,
    remedy=lambda _, __, line: Remedy("Replay with a fix", line) if line else None,
)
