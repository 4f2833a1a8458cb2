"""Text that had been steady changed, or the model did. Together these findings are the agent's change log."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

from observatory_app.models import Agent, Finding, Status
from observatory_app.notice.findings.changes import MODEL, Change, changes_in, seen_in
from observatory_app.notice.findings.history import WINDOW, History
from observatory_app.notice.findings.kind import (
    Bar,
    Candidate,
    Ending,
    Kind,
    Remedy,
    digest,
    line_mark,
    share,
    size_mark,
)
from observatory_app.notice.findings.parts import calls_by_purpose, sentences_of, texts_by_provider
from observatory_app.notice.usage import whole_usage
from observatory_app.text.display import dollars
from observatory_app.turns.chat import SYSTEM, TOOLS
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.totals import TEMPLATE, Counts

_SUBJECTS = {SYSTEM: "The system prompt", TOOLS: "The tool definitions", TEMPLATE: "The template"}
_TRIED_AT_ONCE = 8
_CHANGES_SEARCHED = 100


def find(history: History) -> Iterator[Candidate]:
    changes, known = changes_in(history.sample), history.known("prompt-change")
    for change in changes:
        # A sample shifts as turns arrive, and a change that is on record must not be logged again.
        same = (each for each in known if each.details["part"] == digest(change.part))
        earlier = next(
            (e for e in same if change.before.turn.timestamp <= e.since <= change.after.turn.timestamp), None
        )
        others = [each.after.turn.timestamp for each in changes if each.part == change.part and each is not change]
        yield _described(history, _narrowed(history, change), earlier, others)


def follow(history: History, finding: Finding) -> Ending | None:
    """A change is news and no trouble, so nothing has to end."""
    if finding.since < history.start:
        return Ending(finding.since + WINDOW, "It has stood for a fortnight, and stays in the change log.")
    return None


def _narrowed(history: History, change: Change) -> Change:
    """Bisects the turns between two of the sample, down to the last with the old text and the first with the new."""
    places = history.between(change.before, change.after)[:-1]
    while places:
        start = max(len(places) // 2 - _TRIED_AT_ONCE // 2, 0)
        tried, later = places[start : start + _TRIED_AT_ONCE], places[start + _TRIED_AT_ONCE :]
        for record in history.records(tried):
            seen = seen_in(record).get(change.stream)
            if seen is not None and change.added <= seen and not change.removed & seen:
                change = change._replace(after=record)
                break
            if seen is not None:
                change = change._replace(before=record)
        remaining = set(history.between(change.before, change.after)[:-1])
        places = [place for place in (*places[:start], *later) if place in remaining]
    return change


def _described(history: History, change: Change, earlier: Finding | None, others: list[int]) -> Candidate:
    since = change.after.turn.timestamp
    start = max([history.start, *(at for at in others if at < since)])
    until = min([history.end + 1, *(at for at in others if at > since)])
    sides = [_figures(history, *bounds) for bounds in ((start, since), (since, until))]
    # The turns before it leave the fortnight, or are pruned, while it is open.
    sides[0] = [Bar(*each) for each in earlier.baseline["figures"]] if earlier else sides[0]
    old, new = (side[0].value for side in sides)
    own = [sum(call.tokens_by_provider()[change.part] for call in each.calls) for each in (change.before, change.after)]
    # Tokens also vary with the length of conversations, so they are named only if this change moved them.
    has_moved = abs(new - old) > 0.1 * old and (own[1] - own[0]) / (new - old) > 0.4
    effect = f"; prompt tokens a turn went from {old:,.0f} to {new:,.0f}" if has_moved else ""
    lines = sorted(change.added or change.removed)[:20]
    marks = [line_mark(each) for each in lines if change.added]
    if change.part == MODEL:
        marks = [size_mark("")]
    elif (has_moved and new > old) or (change.stream.is_presence and change.added):
        marks.append(size_mark(change.part))
    return Candidate(
        earlier.key if earlier else digest(change.part, since),
        f"{_what(change)}{effect}.",
        since=since,
        turns=[change.after.turn.pk, change.before.turn.pk],
        seen_at=since,
        provider_name="" if change.part == MODEL else change.part,
        baseline={"figures": sides[0]},
        ending=Ending(until, "It changed again.") if until <= history.end else None,
        weight=(since - history.start) / (history.end + 1 - history.start),
        details={
            "part": digest(change.part),
            "purpose": change.stream.purpose,
            "diff": change.part != MODEL,
            "lines": [digest(each) for each in lines],
            "marks": marks,
            "compared": [(one.label, one.text, other.text) for one, other in zip(*sides, strict=True)],
        },
    )


def _what(change: Change) -> str:
    subject = _SUBJECTS.get(change.part, change.part)
    if change.part == MODEL:
        old, new = (", ".join(sorted(names)) or "none" for names in (change.removed, change.added))
        return f"The model changed from {old} to {new}"
    if change.stream.is_presence:
        return f"{subject} {'came into' if change.added else 'left'} the prompt"
    counts = ((len(change.added), "added"), (len(change.removed), "removed"))
    parts = [f"{count} sentence{'s' * (count > 1)} {verb}" for count, verb in counts if count]
    return f"{subject} changed, with {' and '.join(parts)}"


def _cost(counts: Counts) -> str:
    if counts.cost_usd is None:
        return "unknown"
    return (
        f"{'over ' if counts.unpriced_calls else ''}{'≈ ' if counts.estimated_calls else ''}{dollars(counts.cost_usd)}"
    )


def _figures(history: History, since: int, until: int) -> list[Bar]:
    totals = history.totals(since, until)
    usage, failed = whole_usage(totals), totals.statuses[Status.FAILED] + totals.statuses[Status.TIMEOUT]
    turns, bad = max(usage.turns, 1), bisect_left(history.bad, (until, 0)) - bisect_left(history.bad, (since, 0))
    return [
        Bar("Prompt tokens a turn", usage.prompt_tokens / turns, f"{usage.prompt_tokens / turns:,.0f}"),
        Bar("Cost a turn", 0, _cost(usage.cost_a_turn)),
        Bar("Failed or timed out", failed, f"{share(failed, turns)} ({failed:,} of {usage.turns:,})"),
        Bar("Badly rated", bad, f"{share(bad, turns)} ({bad:,} of {usage.turns:,})"),
    ]


def _quote(finding: Finding, records: Sequence[TurnRecord]) -> str | None:
    """Quotes the first sentence that was added, or else removed."""
    texts = (texts_by_provider(call).get(finding.provider_name, "") for each in records for call in each.calls)
    return next((s for text in texts for s in sentences_of(text) if digest(s) in finding.details["lines"]), None)


def texts_around(finding: Finding, records: Sequence[TurnRecord]) -> tuple[str | None, str | None] | None:
    """Returns the part's old text and its new one, or None if the model changed or one of the two turns has gone."""
    calls = [call for each in records if (call := calls_by_purpose(each).get(finding.details.get("purpose", "")))]
    if not finding.details.get("diff") or len(calls) != 2 or any(record.damage for record in records):
        return None
    new, old = (texts_by_provider(call).get(finding.provider_name) for call in calls)
    return old, new


def change_of_line(agent: Agent, environment: str, provider_name: str, line: str) -> Finding | None:
    """Returns the latest change on record that brought the line in, or took it out."""
    changes = Finding.objects.filter(agent=agent, environment=environment, kind=KIND.name)
    changes = changes.filter(provider_name=provider_name).order_by("-since")
    return next((each for each in changes[:_CHANGES_SEARCHED] if digest(line) in each.details["lines"]), None)


def _remedy(finding: Finding, records: Sequence[TurnRecord], line: str | None) -> Remedy | None:
    """A replay cannot put in what a prompt lacks, so there is none for text that was only removed."""
    old, new = texts_around(finding, records) or (None, None)
    if new and old is None and finding.provider_name:
        return Remedy("Replay without it", without=finding.provider_name)
    before, after = (set(sentences_of(each or "")) for each in (old, new))
    if not line or line not in after:
        return None
    if after - before == {line} and len(removed := before - after) <= 1:
        return Remedy("Replay with it undone", line, min(removed, default=""))
    return Remedy("Replay with a fix", line)


KIND = Kind(
    "prompt-change",
    find,
    follow,
    "If nobody meant this, or the figures since are worse, undo it.",
    quote=_quote,
    remedy=_remedy,
)
