"""Builds the turn page's table of evidence on each provider, and its list of every provider's outputs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from observatory_app.explain.sources.sources import Source
from observatory_app.prove.measuring.shapes import MeasuredProvider, Result
from observatory_app.turns.records import Entry, TurnRecord
from observatory_app.turns.shapes import InfluenceClaim

# The page lists providers in the order of these states.
State = Literal["failed", "not-found", "partly", "elsewhere", "used", "empty"]


@dataclass
class Influence:
    name: str
    colour: str
    tokens: int
    share: float | None
    # This is the number of the reply's sentences whose best line is this provider's.
    sentences: int
    claims: list[InfluenceClaim]
    measured: MeasuredProvider | None = None
    # This is the measured effect as a share of the largest one, which sets the length of its bar.
    measured_share: float = 0
    whatif: MeasuredProvider | None = None
    # This is set if the main call continues a conversation, and only earlier calls hold the provider's text.
    is_from_earlier: bool = False


@dataclass
class Outputs:
    """One provider's entries, by their positions in the turn."""

    name: str
    state: State
    entries: dict[int, Entry]

    @property
    def tokens(self) -> int:
        return sum(entry.tokens for entry in self.entries.values())

    @property
    def error(self) -> str:
        return next((entry.error for entry in self.entries.values() if entry.error), "")

    @property
    def first_position(self) -> int:
        return next(iter(self.entries))


def influences(
    record: TurnRecord,
    sources: Sequence[Source],
    colours: Mapping[str, str],
    *,
    scored: Result | None = None,
    whatif: Result | None = None,
) -> list[Influence]:
    """Lists the providers in the main prompt. Measured causes come first, and the rest follow by sentences and size."""
    call = record.main_call
    tokens = (
        call.tokens_by_provider() if call else Counter({e.provider_name: e.tokens for e in record.entries if e.tokens})
    )
    total = tokens.total() + call.template_tokens if call else None
    drawn = Counter(each.lines[0].line.provider_name for each in sources if each.lines)
    claims = {entry.provider_name: entry.enhanced["influences"] for entry in record.entries if entry.enhanced}
    rows = [
        Influence(name, colours[name], count, count / total if total else None, drawn[name], claims.get(name, []))
        for name, count in tokens.items()
    ]
    measured = (each["providerName"] for result in (scored, whatif) if result for each in result["providers"])
    earlier = [name for name in dict.fromkeys(measured) if name not in tokens]
    rows += [Influence(name, colours.get(name, ""), 0, None, drawn[name], [], is_from_earlier=True) for name in earlier]
    _add_measurements(rows, scored, whatif)
    return sorted(rows, key=lambda row: (-_blame(row.measured), -_blame(row.whatif), -row.sentences, -row.tokens))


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


def outputs_by_provider(record: TurnRecord) -> list[Outputs]:
    by_provider: dict[str, dict[int, Entry]] = {}
    for position, entry in enumerate(record.entries):
        by_provider.setdefault(entry.provider_name, {})[position] = entry
    in_main = record.main_call.tokens_by_provider() if record.main_call else by_provider
    rows = [Outputs(name, _state([*each.values()], name in in_main), each) for name, each in by_provider.items()]
    return sorted(rows, key=lambda row: get_args(State).index(row.state))


def _state(entries: list[Entry], is_in_main: bool) -> State:
    found = [entry for entry in entries if entry.reached_prompt]
    if any(entry.error for entry in entries):
        return "failed"
    if not any(entry.text_length for entry in entries):
        return "empty"
    if not found:
        return "not-found" if any(entry.reached_prompt is False for entry in entries) else "used"
    return "elsewhere" if not is_in_main else "partly" if all(entry.partly_used for entry in found) else "used"
