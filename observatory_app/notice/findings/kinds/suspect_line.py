"""A line of context is far more common in badly rated turns than in the rest."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from observatory_app.explain.sources.voices import is_history
from observatory_app.models import Finding
from observatory_app.notice.findings.absence import has_gone, sighting
from observatory_app.notice.findings.history import History
from observatory_app.notice.findings.kind import (
    MOST_EVIDENCE,
    Bar,
    Candidate,
    Ending,
    Kind,
    Remedy,
    covered_until,
    digest,
    line_mark,
    share,
    unchanged,
)
from observatory_app.notice.findings.parts import sentences_in
from observatory_app.notice.findings.patterns.outcomes import Outcome
from observatory_app.notice.findings.patterns.ranking import LEAST_BAD, Pattern, leading
from observatory_app.notice.findings.patterns.samples import Sample, Unit
from observatory_app.notice.findings.patterns.traits import Lines
from observatory_app.turns.records import TurnRecord

_TIMES_AS_COMMON = 2.5
# This is the chance of a false finding at one look. A prompt's many lines give chance many ways to look like a cause.
_CHANCE = 1e-3


def find(history: History) -> Iterator[Candidate]:
    if len(history.bad) < LEAST_BAD:
        return
    bad_keys, lines = {pk for _, pk in history.bad}, Lines()
    others = (record for record in history.even_sample if record.turn.pk not in bad_keys)
    rest = [Unit(False, [record]).add_lines([record], lines) for record in others if record.calls]
    uncovered = _uncovered([record for record in history.bad_sample if record.calls], history.known(KIND.name), rest)
    bad = [Unit(True, [record]).add_lines([record], lines) for record in uncovered]
    good = [Unit(False, [record]).add_lines([record], lines) for record in history.good_sample if record.calls]
    sample = Sample(Outcome(), bad + rest, len(bad), len(bad) + len(rest), rated=bad + good if good else [])
    for pattern in leading(sample, _is_suspect):
        yield _described(history, pattern, len(bad), len(rest))


def follow(history: History, finding: Finding) -> Candidate:
    """It ends only when the line has gone. Once a line is in every prompt, no test can tell that it does harm."""
    news = unchanged(finding)

    def shows(record: TurnRecord) -> bool:
        return _line_in(record, finding.provider_name, finding.key) is not None

    if held := [record for record in history.bad_sample if shows(record)]:
        news.turns, news.seen_at = _latest(held), history.rated_at([record.turn.pk for record in held])
        news.details["marks"] = [line_mark(_quote(finding, held) or "")]
    news.details["seen"] = seen = sighting(history, shows, finding.provider_name, finding.details.get("seen"))
    news.ending = _ending(seen, held, finding.since)
    return news


def _ending(seen: dict[str, int], held: Sequence[TurnRecord], since: int) -> Ending | None:
    last = max(since, seen["last"], *(record.turn.timestamp for record in held))
    return Ending(last, "The line has left the prompts.") if has_gone(seen) else None


def _is_suspect(pattern: Pattern) -> bool:
    return pattern.chance < _CHANCE and pattern.share_of_bad >= _TIMES_AS_COMMON * pattern.share_of_others


def _uncovered(bad: list[TurnRecord], known: Sequence[Finding], rest: Sequence[Unit]) -> list[TurnRecord]:
    """Leaves out the turns that a finding explains. A line that is too common to be suspected explains none."""
    counts = Counter(line for unit in rest for line in unit.traits).items()
    common = {digest(line.provider_name, line.name) for line, count in counts if _TIMES_AS_COMMON * count > len(rest)}
    for finding in (each for each in known if each.key not in common):
        until = finding.covers_until or math.inf
        bad = [r for r in bad if r.turn.timestamp > until or not _line_in(r, finding.provider_name, finding.key)]
    return bad


def _line_in(record: TurnRecord, provider_name: str, key: str) -> str | None:
    """The line is the same one if it has moved to another provider."""
    context = (sentence for name, sentence in sentences_in(record) if not is_history(name))
    return next((sentence for sentence in context if digest(provider_name, sentence) == key), None)


def _latest(held: Sequence[TurnRecord]) -> list[int]:
    return [record.turn.pk for record in reversed(held[-MOST_EVIDENCE:])]


def _described(history: History, pattern: Pattern, bad: int, rest: int) -> Candidate:
    line, held = (pattern.trait.provider_name, pattern.trait.name), pattern.shown_by
    rest_with = pattern.held.total - pattern.held.bad
    key = digest(*line)

    def shows(record: TurnRecord) -> bool:
        return _line_in(record, line[0], key) is not None

    covered = covered_until(each for each in history.known(KIND.name) if each.key == key)
    first = min(r.turn.timestamp for r in (held[0], *history.sample) if r.turn.timestamp > covered and shows(r))
    seen = sighting(history, shows, line[0])
    return Candidate(
        key,
        f"A line of {line[0] or 'the template'} was in {len(held)} of {bad} badly rated turns "
        f"({share(len(held), bad)}), and in {share(rest_with, rest)} of the rest, when it was found.",
        since=first,
        turns=_latest(held),
        seen_at=history.rated_at([record.turn.pk for record in held]),
        provider_name=line[0],
        cause=key,
        ending=_ending(seen, held, first),
        weight=len(held) / bad,
        bars=[
            Bar("Badly rated turns with the line", len(held) / bad, f"{len(held)} of {bad}"),
            Bar("Other turns with the line", rest_with / rest, f"{rest_with} of a sample of {rest}"),
        ],
        details={"filter": {"rating": "bad"}, "quotes": "line", "marks": [line_mark(line[1])], "seen": seen},
    )


def _quote(finding: Finding, records: Sequence[TurnRecord]) -> str | None:
    return next(filter(None, (_line_in(each, finding.provider_name, finding.key) for each in records)), None)


KIND = Kind(
    "suspect-line",
    find,
    follow,
    "Read the line and the replies. It may be wrong, or only mark a subject on which the agent does badly.",
    is_trouble=True,
    is_dated=False,
    quote=_quote,
    remedy=lambda _, __, line: Remedy("Replay with a fix", line) if line else None,
)
