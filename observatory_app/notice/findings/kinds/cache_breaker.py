"""A provider varies early in the prompt, and keeps the steady text after it from being cached."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from observatory_app.models import Finding
from observatory_app.notice.findings.history import History
from observatory_app.notice.findings.kind import MOST_EVIDENCE, Bar, Candidate, Ending, Kind, digest, share
from observatory_app.notice.findings.parts import is_widespread
from observatory_app.record.pricing import Tokens, cost_of
from observatory_app.text.display import dollars
from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.chat import HISTORY, TOOL_PREFIX
from observatory_app.turns.records import Call, TurnRecord

# OpenAI's and Anthropic's caches hold nothing shorter.
_LEAST_CACHED = 1_024
_LEAST_CALLS, _MOST_OF_THE_TIME, _LEAST_GAIN = 8, 0.6, 0.25
_EARLIER_CALLS = 5
# It is over when the provider breaks under this share of the calls, which is far from the share that opens it.
_SELDOM = 0.1


class Break(NamedTuple):
    record: TurnRecord
    call: Call
    # These are the tokens before the break, and those after it that the earlier call had too.
    prefix: int
    steady: int


def find(history: History) -> Iterator[Candidate]:
    """A provider may break several kinds of call. The figures are those of the kind that wastes the most."""
    by_provider: dict[str, list[list[Break]]] = defaultdict(list)
    for calls, found in _breaks_by_job(history.newest):
        for name, breaks in found.items():
            if len(breaks) >= _MOST_OF_THE_TIME * calls:
                by_provider[name].append(breaks)
    return (_described(name, max(jobs, key=_waste)) for name, jobs in by_provider.items())


def follow(history: History, finding: Finding) -> Ending | None:
    """What varies by user is steady within one conversation, so it takes several to show the end."""
    replied = [each for each in history.newest if each.calls and each.turn.response_text]
    if len(replied) <= _LEAST_CALLS or not is_widespread(replied, history.sample):
        return None
    shares = [len(found[finding.provider_name]) / calls for calls, found in _breaks_by_job(history.newest)]
    if shares and max(shares) < _SELDOM:
        since = max(replied[0].turn.timestamp, finding.since)
        return Ending(since, "The provider no longer keeps steady text from being cached.")
    return None


def _breaks_by_job(records: Sequence[TurnRecord]) -> Iterator[tuple[int, dict[str, list[Break]]]]:
    """Yields the number of calls that were compared, and each provider's breaks, for each model and purpose."""
    by_job = defaultdict(list)
    for record in records:
        # Later calls of a turn continue its first.
        for job, call in {(call.model, call.purpose): call for call in reversed(record.calls)}.items():
            by_job[job].append((record, call))
    for calls in (each for each in by_job.values() if len(each) > _LEAST_CALLS):
        found = defaultdict(list)
        for at, (record, call) in list(enumerate(calls))[1:]:
            for name, each in _break_in(record, call, [c for _, c in calls[max(at - _EARLIER_CALLS, 0) : at]]):
                found[name].append(each)
        yield len(calls) - 1, found


def _break_in(record: TurnRecord, call: Call, earlier: Sequence[Call]) -> Iterator[tuple[str, Break]]:
    text = _whole(call)
    at = max(_common_start(text, _whole(each)) for each in earlier)
    given = call.inputs[0 if at < len(call.system) else -1]
    offset = at if given.is_system else at - len(call.system)
    name = next((each.provider_name for each in given.sections if each.start <= offset <= each.end), "")
    if not name or name == HISTORY or name.startswith(TOOL_PREFIX) or (call.cached_tokens or 0) > call.tokens / 2:
        return
    # Its own lines may be steady too, once they are no longer shuffled.
    known = set(_whole(earlier[-1]).split("\n")) & set(_whole(earlier[0]).split("\n"))
    scale = call.tokens / max(call.prompt_tokens, 1)
    prefix = round(scale * estimate_tokens(text[:at]))
    steady = round(scale * estimate_tokens("\n".join(line for line in text[at:].split("\n")[1:] if line in known)))
    if prefix + steady >= _LEAST_CACHED and steady >= _LEAST_GAIN * call.tokens:
        yield name, Break(record, call, prefix, steady)


def _waste(breaks: list[Break]) -> tuple[float, int]:
    """Returns what the steady tokens cost, and their number, which decides where there is no price."""
    cost = sum(each.steady * (each.call.cost_of_input_token or 0) for each in breaks)
    return cost, sum(each.steady for each in breaks)


def _common_start(one: str, other: str) -> int:
    return bisect_left(range(1, min(len(one), len(other)) + 1), True, key=lambda count: one[:count] != other[:count])


def _whole(call: Call) -> str:
    return call.system + call.prompt


def _described(name: str, breaks: list[Break]) -> Candidate:
    call, turn = breaks[-1].call, breaks[-1].record.turn
    tokens, prefix, steady = (
        round(fmean(each)) for each in zip(*((b.call.tokens, b.prefix, b.steady) for b in breaks), strict=True)
    )
    cached = prefix if prefix >= _LEAST_CACHED else 0
    now, then = (cost_of(call.model, Tokens(tokens, cached=each), turn.timestamp) for each in (cached, prefix + steady))
    saving = f"caching them would make {share(prefix + steady - cached, tokens)} of those calls' input cheaper"
    if now and then and then.input < now.input:
        saved = now.input - then.input
        saving = f"caching them would save {share(saved, now.input)} of the input's cost"
        saving += f", about {dollars(1000 * saved)} in 1,000 calls of {call.model}"
    return Candidate(
        digest(name),
        f"{name} varies early in the prompt, ahead of about {steady:,} steady tokens; {saving}.",
        since=min(each.record.turn.timestamp for each in breaks),
        turns=list(dict.fromkeys(each.record.turn.pk for each in reversed(breaks)))[:MOST_EVIDENCE],
        seen_at=turn.timestamp,
        provider_name=name,
        cause=digest(name),
        weight=min(steady / tokens, 1),
        bars=[
            Bar("The same from the start, today", prefix, f"{prefix:,} tokens"),
            Bar("The same, with steady text first", prefix + steady, f"{prefix + steady:,} tokens"),
            Bar("The whole prompt", tokens, f"{tokens:,} tokens"),
        ],
    )


KIND = Kind(
    "cache-breaker",
    find,
    follow,
    "Stop it from varying, or move it behind the steady text. Other parts that vary must go there too.",
    is_dated=False,
)
