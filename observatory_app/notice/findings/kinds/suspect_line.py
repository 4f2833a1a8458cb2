"""A line of context is far more common in badly rated turns than in the rest."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from observatory_app.explain.sources.queries import Query, weight_in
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
from observatory_app.notice.findings.parts import (
    is_clock,
    is_question,
    is_widespread,
    sentences_in,
)
from observatory_app.turns.records import TurnRecord

Line = tuple[str, str]

_LEAST_BAD, _LEAST_CHARS, _MOST_SUSPECTS = 5, 8, 3
_TIMES_AS_COMMON = 2.5
# This is the chance of a false finding at one look. It is divided among the lines that are tested (Bonferroni).
_CHANCE = 1e-3


def find(history: History) -> Iterator[Candidate]:
    if len(history.bad) < _LEAST_BAD:
        return
    bad_keys = {pk for _, pk in history.bad}
    rest = [record for record in history.even_sample if record.calls and record.turn.pk not in bad_keys]
    in_rest, known = _holders(rest), history.known(KIND.name)
    bad = _uncovered([record for record in history.bad_sample if record.calls], known, in_rest, len(rest))
    in_bad = _holders(bad)
    tested = {line: keys for line, keys in in_bad.items() if len(keys) >= _LEAST_BAD and len(in_rest[line]) < len(rest)}
    unexplained = {record.turn.pk: record for record in bad}
    for _ in range(_MOST_SUSPECTS):
        chances = {
            line: _fisher(len(keys & unexplained.keys()), len(unexplained), len(in_rest[line]), len(rest))
            for line, keys in tested.items()
        }
        suspects = {
            line: [record for pk, record in unexplained.items() if pk in tested[line]]
            for line, chance in chances.items()
            if chance < _CHANCE / len(tested)
        }
        suspects = {line: held for line, held in suspects.items() if _is_telling(line, held, rest)}
        if not suspects:
            return
        # The lines of one passage come together, so the one that the bad replies drew on is named.
        least = min(chances[line] for line in suspects)
        line = max((each for each in suspects if chances[each] <= 10 * least), key=lambda e: _use(e, suspects[e]))
        held = [record for record in bad if record.turn.pk in tested[line]]
        yield _described(history, line, held, len(bad), len(in_rest[line]), len(rest))
        unexplained = {pk: record for pk, record in unexplained.items() if pk not in tested[line]}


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


def _uncovered(
    bad: list[TurnRecord], known: Sequence[Finding], in_rest: dict[Line, set[int]], rest: int
) -> list[TurnRecord]:
    """Leaves out the turns that a finding explains. A line that is too common to be suspected explains none."""
    common = {digest(*line) for line, keys in in_rest.items() if _TIMES_AS_COMMON * len(keys) > rest}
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


def _holders(records: Sequence[TurnRecord]) -> dict[Line, set[int]]:
    holders = defaultdict(set)
    for record in records:
        for name, sentence in sentences_in(record):
            if len(sentence) >= _LEAST_CHARS and not (is_history(name) or (not name and is_question(sentence, record))):
                holders[name, sentence].add(record.turn.pk)
    return holders


def _fisher(bad_with: int, bad: int, rest_with: int, rest: int) -> float:
    """Returns the chance of so many bad turns among the line's, if the line made no difference."""
    if bad_with < _LEAST_BAD or bad_with * rest < _TIMES_AS_COMMON * rest_with * bad:
        return 1
    holders = bad_with + rest_with
    ways = sum(
        math.comb(bad, some) * math.comb(rest, holders - some) for some in range(bad_with, min(bad, holders) + 1)
    )
    return ways / math.comb(bad + rest, holders)


def _is_telling(line: Line, held: list[TurnRecord], rest: list[TurnRecord]) -> bool:
    """Today's date is in every turn of a day on which an operator rated, and a name in every turn of one critic."""
    return is_widespread(held, rest) and not all(is_clock(line[1], record.turn.timestamp) for record in held)


def _use(line: Line, held: list[TurnRecord]) -> tuple[float, int]:
    features = frozenset(Query.of(line[1]).features)
    return sum(weight_in(record.turn.response_text[:5_000], features) for record in held[-20:]), len(line[1])


def _described(history: History, line: Line, held: list[TurnRecord], bad: int, rest_with: int, rest: int) -> Candidate:
    key = digest(*line)

    def shows(record: TurnRecord) -> bool:
        return _line_in(record, line[0], key) is not None

    covered = covered_until(each for each in history.known(KIND.name) if each.key == key)
    first = min(r.turn.timestamp for r in (held[0], *history.sample) if r.turn.timestamp > covered and shows(r))
    seen = sighting(history, shows, line[0])
    return Candidate(
        key,
        f"A line of {line[0] or 'the template'} is in {len(held)} of {bad} badly rated turns "
        f"({share(len(held), bad)}), and in {share(rest_with, rest)} of the rest.",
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
