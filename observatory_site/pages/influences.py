"""This module builds the turn page's table of evidence on each provider, and its list of providers left out."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, get_args

from observatory_app.analysis.overlap import Overlap, Passage
from observatory_app.measuring.shapes import MeasuredProvider, Result
from observatory_app.turns.records import Entry, TurnRecord
from observatory_app.turns.shapes import InfluenceClaim

_CONTEXT_CHARS = 90
_QUOTES = 2
# Below this score, shared words are mostly chance, and quoting them would hide the passages that matter.
NOTABLE_OVERLAP = 0.1

# The page lists providers in the order of these reasons.
Reason = Literal["failed", "unused", "elsewhere", "empty"]


@dataclass
class Quote:
    before: str
    text: str
    after: str
    start: int | None


@dataclass
class Influence:
    name: str
    colour: str
    tokens: int
    share: float | None
    overlap: float
    quotes: list[Quote]
    claims: list[InfluenceClaim]
    measured: MeasuredProvider | None = None
    # This is the measured effect as a share of the largest one, which sets the length of its bar.
    measured_share: float = 0
    whatif: MeasuredProvider | None = None


@dataclass
class LeftOut:
    name: str
    reason: Reason
    detail: str = ""
    tokens: int = 0
    positions: list[int] = field(default_factory=list)


def influences(
    record: TurnRecord,
    overlap: list[Overlap],
    colours: dict[str, str],
    *,
    scored: Result | None = None,
    whatif: Result | None = None,
) -> list[Influence]:
    """Lists the providers in the main prompt. Measured causes come first, and the rest follow by overlap and size."""
    call = record.main_call
    tokens = (
        call.tokens_by_provider() if call else Counter({e.provider_name: e.tokens for e in record.entries if e.tokens})
    )
    total = tokens.total() + call.template_tokens if call else None
    shared = {each["providerName"]: each for each in overlap}
    claims = {entry.provider_name: entry.enhanced["influences"] for entry in record.entries if entry.enhanced}
    rows = []
    for name, count in tokens.items():
        score = shared[name]["score"] if name in shared else 0
        passages = shared[name]["passages"] if score >= NOTABLE_OVERLAP else []
        quotes = _quotes(passages, call.prompt if call else "")
        share = count / total if total else None
        rows.append(Influence(name, colours[name], count, share, score, quotes, claims.get(name, [])))
    _add_measurements(rows, scored, whatif)
    return sorted(rows, key=lambda row: (-_blame(row.measured), -_blame(row.whatif), -row.overlap, -row.tokens))


def _add_measurements(rows: list[Influence], scored: Result | None, whatif: Result | None) -> None:
    measured, rewritten = (
        {each["providerName"]: each for each in result["providers"]} if result else {} for result in (scored, whatif)
    )
    for row in rows:
        row.measured, row.whatif = measured.get(row.name), rewritten.get(row.name)
        if scored and row.measured:
            row.measured_share = row.measured["effect"] / max(scored["providers"][0]["effect"], 2 * scored["cutoff"])


def _blame(provider: MeasuredProvider | None) -> float:
    return provider["effect"] if provider and provider["verdict"] in ("needed", "redundant") else 0


def left_out(record: TurnRecord) -> list[LeftOut]:
    by_provider: dict[str, dict[int, Entry]] = {}
    for position, entry in enumerate(record.entries):
        by_provider.setdefault(entry.provider_name, {})[position] = entry
    in_main = record.main_call.tokens_by_provider() if record.main_call else None
    rows = []
    for name, entries in by_provider.items():
        if failed := [at for at, entry in entries.items() if entry.error]:
            rows.append(LeftOut(name, "failed", entries[failed[0]].error or "", positions=failed))
        if unused := [at for at, entry in entries.items() if entry.reached_prompt is False]:
            detail = f"{len(unused)} of its {len(entries)} entries" if len(unused) < len(entries) else ""
            rows.append(LeftOut(name, "unused", detail, sum(entries[at].tokens for at in unused), unused))
        elif in_main is not None and name not in in_main and any(e.reached_prompt for e in entries.values()):
            rows.append(LeftOut(name, "elsewhere", positions=list(entries)))
        elif not failed and not any(entry.text_length for entry in entries.values()):
            rows.append(LeftOut(name, "empty", positions=list(entries)))
    return sorted(rows, key=lambda row: (get_args(Reason).index(row.reason), bool(row.detail)))


def _quotes(passages: list[Passage], prompt: str) -> list[Quote]:
    """Quotes the best passages, skipping any that is already visible in the context of an earlier quote."""
    quotes: list[Quote] = []
    for passage in passages:
        if not any(passage["text"] in quote.before + quote.after for quote in quotes):
            quotes.append(_in_its_line(passage, prompt))
    return quotes[:_QUOTES]


def _in_its_line(passage: Passage, prompt: str) -> Quote:
    start, end = passage["start"], passage["end"]
    if start is None or end is None:
        return Quote("", passage["text"], "", None)
    before = prompt[max(start - _CONTEXT_CHARS, 0) : start].rpartition("\n")[2]
    after = prompt[end : end + _CONTEXT_CHARS].partition("\n")[0]
    opening, closing = ("…" if len(side) == _CONTEXT_CHARS else "" for side in (before, after))
    return Quote(opening + before, passage["text"], after + closing, start)
