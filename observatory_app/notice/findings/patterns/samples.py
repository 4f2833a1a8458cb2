"""Reads a bounded sample of judged turns or rooms. Bad ones are often rare, so they get up to half of it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar, cast
from uuid import UUID

from django.db.models import Count, F, QuerySet, Window
from django.db.models.functions import RowNumber

from observatory_app.models import Agent, Turn
from observatory_app.models.turns import ENVIRONMENT, has_metadata
from observatory_app.notice.findings.patterns.outcomes import (
    NEWEST_TURNS,
    Judged,
    Key,
    Outcome,
    judged,
    label_of,
    rated_good,
)
from observatory_app.notice.findings.patterns.traits import Lines, Trait, traits_in
from observatory_app.storage.reads import read_outline, read_prompts, with_outlines, with_prompts
from observatory_app.turns.records import TurnRecord

# These keep an answer under half a second. See docs/findings.md.
MOST_UNITS, MOST_TURNS, TURNS_OF_A_ROOM = 400, 800, 30
MOST_PROMPTS, MOST_TOKENS, _PROMPTS_OF_A_ROOM = 200, 1_000_000, 3
MOST_GOOD = 100
_UNREAD = ("labels", "thought", "providers", "tags")

T = TypeVar("T")
J = TypeVar("J", Judged, "Unit")


@dataclass(eq=False)
class Unit:
    """A turn or a room."""

    is_bad: bool
    # These are oldest first.
    records: Sequence[TurnRecord]
    # Each has the first turn that shows it.
    traits: dict[Trait, TurnRecord] = field(default_factory=dict)
    # Prompts take long to read, so only some units are known to have a line or to lack it.
    has_lines: bool = False
    # This counts a long room's first turns, which are not read.
    skipped: int = 0

    @property
    def length(self) -> int:
        return self.skipped + len(self.records)

    def place_of(self, trait: Trait) -> int:
        """Returns how many turns came before the one that shows it."""
        shown = self.traits[trait].turn.pk
        return self.skipped + [each.turn.pk for each in self.records].index(shown)

    @property
    def turn(self) -> Turn:
        return self.records[-1].turn

    @property
    def key(self) -> Key:
        return self.turn.pk

    def add_lines(self, records: Iterable[TurnRecord], lines: Lines) -> "Unit":
        for record in records:
            if record.readable_calls:
                self.traits |= dict.fromkeys(lines.of(record), record)
                self.has_lines = True
        return self


@dataclass
class Sample:
    outcome: Outcome
    units: list[Unit]
    # These count the judged turns or rooms that it was drawn from.
    bad: int
    total: int
    # This is the outcome in words.
    label: str = "bad ratings"
    # If any turn was rated good, these are a sample of those and of the bad ones. No rate is counted from them.
    rated: list[Unit] = field(default_factory=list)

    @property
    def sampled_bad(self) -> int:
        return sum(unit.is_bad for unit in self.units)

    @property
    def sampled_others(self) -> int:
        return len(self.units) - self.sampled_bad

    @property
    def is_partial(self) -> bool:
        return len(self.units) < self.total

    @property
    def with_lines(self) -> int:
        return sum(unit.has_lines for unit in self.units)

    def without(self, units: Iterable[Unit]) -> "Sample":
        """Each unit that stays stands for as many as it did."""
        gone = set(units)
        kept, sampled_bad = [unit for unit in self.units if unit not in gone], self.sampled_bad
        kept_bad = sum(unit.is_bad for unit in kept)
        bad = round(self.bad * kept_bad / max(sampled_bad, 1))
        others = round((self.total - self.bad) * (len(kept) - kept_bad) / max(len(self.units) - sampled_bad, 1))
        return replace(self, units=kept, bad=bad, total=bad + others)


def read_sample(agent: Agent, turns: QuerySet[Turn], outcome: Outcome, metadata: Sequence[str] = ()) -> Sample:
    """`turns` are the agent's, after any filters. Of those, a room's other turns must meet only the environment."""
    every = judged(agent, turns, outcome)
    bad = sum(each.is_bad for each in every)
    chosen = balanced(every, MOST_UNITS) if 0 < bad < len(every) else []
    keys, skipped = _turns_of_rooms(agent, chosen, metadata) if outcome.unit == "room" else (_own_keys(chosen), {})
    while (count := sum(len(keys[each.key]) for each in chosen)) > MOST_TURNS:
        chosen = balanced(chosen, len(chosen) * MOST_TURNS // count)
    units = _read_units(chosen, keys, skipped)
    rated = _read_rated(agent, turns, every, units) if outcome.is_ratings and units else []
    return Sample(outcome, units, bad, len(every), label_of(agent, outcome), rated)


def _read_rated(agent: Agent, turns: QuerySet[Turn], every: Sequence[Judged], units: Sequence[Unit]) -> list[Unit]:
    """Good ratings may be too rare to be among the units, so more of them are read."""
    since = Turn.objects.filter(pk=cast(int, every[-1].key)).values_list("timestamp", flat=True).first() or 0
    bad = [cast(int, each.key) for each in every if each.is_bad]
    good: set[Key] = {key for _, key in rated_good(agent, turns.filter(timestamp__gte=since), bad, since, NEWEST_TURNS)}
    unread = set(sorted(good, key=lot_of)[:MOST_GOOD]) - {unit.key for unit in units}
    more = [each for each in every if each.key in unread]
    drawn = [unit for unit in units if unit.is_bad or unit.key in good]
    return drawn + _read_units(more, _own_keys(more), {}) if good else []


def _own_keys(turns: Sequence[Judged]) -> dict[Key, list[Key]]:
    return {each.key: [each.key] for each in turns}


def _read_units(chosen: Sequence[Judged], keys: dict[Key, list[Key]], skipped: dict[Key, int]) -> list[Unit]:
    wanted = Turn.objects.filter(pk__in=[key for each in chosen for key in keys[each.key]])
    read: dict[Key, TurnRecord] = {turn.pk: read_outline(turn) for turn in with_outlines(wanted).defer(*_UNREAD)}
    units = [
        Unit(each.is_bad, records, traits_in(records), skipped=skipped.get(each.key, 0))
        for each in chosen
        if (records := [read[key] for key in keys[each.key] if key in read and not read[key].damage])
    ]
    _read_lines(units)
    return units


def lot_of(key: Key) -> bytes:
    """Each always draws the same lot. A new sample at every look would give chance many more tries."""
    return hashlib.blake2b(str(key).encode(), digest_size=4).digest()


def _spread(items: Sequence[T], size: int) -> list[T]:
    """Returns so many of them at even steps, always with the last."""
    if len(items) <= size:
        return list(items)
    return [items[(at + 1) * len(items) // size - 1] for at in range(size)]


def balanced(items: Sequence[J], size: int) -> list[J]:
    drawn = sorted(items, key=lambda each: lot_of(each.key))
    bad, others = ([each for each in drawn if each.is_bad == wanted] for wanted in (True, False))
    bad = bad[: max(size // 2, size - len(others))]
    return bad + others[: size - len(bad)]


def _turns_of_rooms(
    agent: Agent, rooms: Sequence[Judged], metadata: Sequence[str]
) -> tuple[dict[Key, list[Key]], dict[Key, int]]:
    """Returns each room's last turns, and how many came before those."""
    environment = has_metadata((pair for pair in metadata if pair.partition("=")[0] == ENVIRONMENT), leads=False)
    turns = Turn.objects.filter(environment, agent=agent.pk, room_id__in=[each.key for each in rooms])
    place = Window(RowNumber(), partition_by=F("room_id"), order_by=["-timestamp", "-pk"])
    latest = turns.annotate(place=place).filter(place__lte=TURNS_OF_A_ROOM).values_list("place", "room_id", "pk")
    found = defaultdict[Key, list[Key]](list)
    for _, room_id, key in sorted(latest, reverse=True):
        found[cast(UUID, room_id)].append(key)
    full = turns.filter(room_id__in=[room_id for room_id, keys in found.items() if len(keys) == TURNS_OF_A_ROOM])
    lengths = full.order_by().values_list("room_id").annotate(length=Count("pk"))
    return found, {cast(UUID, room_id): length - TURNS_OF_A_ROOM for room_id, length in lengths}


def _read_lines(units: Sequence[Unit]) -> None:
    prompted = {unit: _spread([each.turn for each in unit.records if each.calls], _PROMPTS_OF_A_ROOM) for unit in units}
    chosen = [unit for unit in units if prompted[unit]]
    while excess := _excess([turn for unit in chosen for turn in prompted[unit]]):
        chosen = balanced(chosen, int(len(chosen) / excess))
    wanted = Turn.objects.filter(pk__in=[turn.pk for unit in chosen for turn in prompted[unit]])
    read = {turn.pk: read_prompts(turn) for turn in with_prompts(wanted).defer(*_UNREAD)}
    lines = Lines()
    for unit in chosen:
        unit.add_lines((read[turn.pk] for turn in prompted[unit] if turn.pk in read), lines)


def _excess(turns: Sequence[Turn]) -> float | None:
    """Returns how many times too much it would be to read their prompts."""
    excess = max(len(turns) / MOST_PROMPTS, sum(turn.prompt_tokens for turn in turns) / MOST_TOKENS)
    return excess if excess > 1 else None
