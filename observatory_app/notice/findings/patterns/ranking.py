"""Ranks the traits that set a sample's bad units apart. The page, the API and two kinds of finding all use this."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from observatory_app.explain.sources.queries import Query, weight_in
from observatory_app.notice.findings.parts import is_clock
from observatory_app.notice.findings.patterns.chances import Table, exact_chance, excess, surprise
from observatory_app.notice.findings.patterns.conversations import Conversations
from observatory_app.notice.findings.patterns.samples import Sample, Unit
from observatory_app.notice.findings.patterns.traits import TRAIT_KINDS, Trait
from observatory_app.text.intervals import wilson
from observatory_app.turns.records import TurnRecord

# This is stricter than is usual, since findings are looked for again and again.
SIGNIFICANT = 0.01
LEAST_BAD = 5
_ENOUGH_GOOD = 5
_LEAST_LISTED = 3
_MOST_PATTERNS, _MOST_EXACT, _MOST_LEADING = 20, 60, 3
# Two traits are one row if this share of the units that have either have both.
_ALIKE = 0.8
_LINES_WEIGHED, _REPLIES_WEIGHED, _REPLY_CHARS = 50, 20, 5_000


class Side(NamedTuple):
    """The sampled units with a trait, or those without it."""

    bad: int
    total: int
    # These three estimate the share of bad ones among all that the sample stands for.
    rate: float
    low: float
    high: float


@dataclass
class Pattern:
    trait: Trait
    # These are oldest first.
    holders: list[Unit]
    held: Side
    rest: Side
    # This is the chance that any of the traits tested would stand out so far, if none made a difference.
    chance: float = 1
    alike: list[Trait] = field(default_factory=list)

    @property
    def key(self) -> str:
        return key_of(self.trait)

    @property
    def is_significant(self) -> bool:
        return self.chance < SIGNIFICANT

    @property
    def share_of_bad(self) -> float:
        return self.held.bad / max(self.held.bad + self.rest.bad, 1)

    @property
    def share_of_others(self) -> float:
        with_it, without = (side.total - side.bad for side in (self.held, self.rest))
        return with_it / max(with_it + without, 1)

    @property
    def shown_by(self) -> list[TurnRecord]:
        """Returns a turn with the trait from each bad unit that has it, oldest first."""
        return [unit.traits[self.trait] for unit in self.holders if unit.is_bad]


def key_of(trait: Trait) -> str:
    return hashlib.blake2b(repr(tuple(trait)).encode(), digest_size=8).hexdigest()


class Ranking:
    """A set of units is a whole number with a bit for each, which makes thousands of traits quick to count."""

    def __init__(self, sample: Sample, is_tried: Callable[[Trait], bool] = lambda _: True) -> None:
        self._sample, self._units = sample, sorted(sample.units, key=lambda unit: unit.turn.timestamp)
        self._bits = {unit: 1 << at for at, unit in enumerate(self._units)}
        self._bad = self._set_of(unit for unit in self._units if unit.is_bad)
        self._conversations = Conversations(self._units, are_rooms=sample.outcome.unit == "room")
        # Both are by whether the trait is a line.
        scopes = {False: self._units, True: [unit for unit in self._units if unit.has_lines]}
        self._scopes = {is_line: self._set_of(units) for is_line, units in scopes.items()}
        self._groups = {
            is_line: list(map(self._set_of, self._conversations.groups(units))) for is_line, units in scopes.items()
        }
        holders = defaultdict[Trait, int](int)
        for unit, bit in self._bits.items():
            for trait in unit.traits:
                holders[trait] |= bit
        # A score is often made from the metadata of the same name, which would always come first.
        own = sample.outcome.name or None
        self._holders = {
            trait: held for trait, held in holders.items() if trait.metadata_key != own and is_tried(trait)
        }

    def patterns(self) -> list[Pattern]:
        """The strongest comes first."""
        # 1. Traits of exactly the same units are one test.
        same = defaultdict[tuple[int, bool], list[Trait]](list)
        for trait, held in self._holders.items():
            if held.bit_count() >= _LEAST_LISTED and held != self._scope(trait):
                same[held, trait.kind == "line"].append(trait)
        tested = sum(held.bit_count() >= LEAST_BAD for held, _ in same)
        # 2. Those that look strongest get the exact test, which is corrected for the number tested (Bonferroni).
        tables = {key: self._tables(*key) for key in same if self._is_commoner_in_bad(*key)}
        likeliest = sorted(tables, key=lambda key: -surprise(tables[key]))[:_MOST_EXACT]
        chances = {trait: chance for key in likeliest for chance in [exact_chance(tables[key])] for trait in same[key]}
        # 3. Each row takes in the weaker traits that pick nearly the same units.
        rows: list[list[Trait]] = []
        for trait in sorted(chances, key=lambda each: (chances[each], TRAIT_KINDS.index(each.kind), each)):
            if row := next((row for row in rows if self._are_alike(row[0], trait)), None):
                row.append(trait)
            elif len(rows) < _MOST_PATTERNS and not self._is_clock(trait):
                rows.append([trait])
        patterns = [self._row(row, chances, tested) for row in rows]
        return sorted(patterns, key=lambda pattern: not pattern.is_significant)

    def find(self, key: str) -> Pattern | None:
        """Returns the figures of one trait, whatever its rank. They are not tested."""
        return next((self.counted(trait) for trait in self._holders if key_of(trait) == key), None)

    def _row(self, traits: list[Trait], chances: dict[Trait, float], tested: int) -> Pattern:
        named = traits[0]
        close = [each for each in traits if chances[each] <= 10 * chances[named]]
        if others := [each for each in close if each.kind != "line"]:
            named = others[0]
        elif chances[named] * tested < SIGNIFICANT:
            # The lines of one passage come together, so the one that the bad replies drew on is named.
            named = max(close[:_LINES_WEIGHED], key=self._use)
        pattern = self.counted(named)
        pattern.alike = [each for each in traits if each != named]
        bad = [unit for unit in pattern.holders if unit.is_bad]
        if self._conversations.count(bad) >= LEAST_BAD and self._conversations.are_widespread(bad):
            pattern.chance = min(chances[named] * tested, 1)
        # 4. What stands out must not be owed to a room's length, to a user or two, or to which turns get rated.
        if pattern.is_significant:
            pattern.chance = min(max(pattern.chance, self._strict_chance(named) * tested), 1)
        if pattern.is_significant and self._sample.rated and not self._among_rated._holds(named):
            pattern.chance = 1
        return pattern

    @cached_property
    def _among_rated(self) -> "Ranking":
        rated = self._sample.rated
        return Ranking(Sample(self._sample.outcome, rated, sum(unit.is_bad for unit in rated), len(rated)))

    def _holds(self, trait: Trait) -> bool:
        """It needs no correction, since the trait was named beforehand. A few good ratings can only contradict it."""
        if trait not in self._holders:
            return False
        good = self._scope(trait) & ~self._bad
        if self._conversations.count(self._units_in(good)) >= _ENOUGH_GOOD:
            return self._strict_chance(trait) < SIGNIFICANT
        return not good or self._is_commoner_in_bad(self._holders[trait], trait.kind == "line")

    def _strict_chance(self, trait: Trait) -> float:
        """Tests it among the units that could have shown it, without the regular users who add most to it."""
        held, is_line = self._holders[trait], trait.kind == "line"
        places = [unit.place_of(trait) for unit in self._units_in(held)]
        first, last = min(places), max(places)
        kept = self._set_of(unit for unit in self._units if unit.length > first and unit.skipped <= last)
        groups = [(group, self._table(group, held)) for each in self._groups[is_line] if (group := each & kept)]
        added = {
            own: sum(excess(table, self._table(group & own, held)) for group, table in groups)
            for own in map(self._set_of, self._conversations.regulars)
        }
        for own in sorted(added, key=lambda own: -added[own])[: self._conversations.spare_users]:
            kept &= ~own
        return exact_chance(self._tables(held, is_line, kept))

    def counted(self, trait: Trait) -> Pattern:
        held, scope = self._holders[trait], self._scope(trait)
        return Pattern(trait, self._units_in(held), self._side(held, scope), self._side(scope & ~held, scope))

    def _side(self, units: int, scope: int) -> Side:
        bad, total = (units & self._bad).bit_count(), units.bit_count()
        if not total:
            return Side(0, 0, 0, 0, 1)
        # A sampled bad unit may stand for fewer than another one does, which changes every odds by the same factor.
        bad_weight = self._sample.bad / max((scope & self._bad).bit_count(), 1) or 1
        other_weight = (self._sample.total - self._sample.bad) / max((scope & ~self._bad).bit_count(), 1) or 1
        shares = bad / total, *wilson(bad / total, self._conversations.count(self._units_in(units)))
        return Side(bad, total, *(s * bad_weight / (s * bad_weight + (1 - s) * other_weight) for s in shares))

    def _tables(self, held: int, is_line: bool, kept: int = -1) -> list[Table]:
        tables = (self._table(group & kept, held) for group in self._groups[is_line])
        return [table for table in tables if table.is_telling]

    def _table(self, group: int, held: int) -> Table:
        return Table(*(each.bit_count() for each in (group, group & self._bad, group & held, group & held & self._bad)))

    def _is_commoner_in_bad(self, held: int, is_line: bool) -> bool:
        scope, bad = self._scopes[is_line], (held & self._bad).bit_count()
        return bad >= _LEAST_LISTED and bad * scope.bit_count() > (scope & self._bad).bit_count() * held.bit_count()

    def _are_alike(self, one: Trait, other: Trait) -> bool:
        scope = self._scope(one) & self._scope(other)
        ones, others = self._holders[one] & scope, self._holders[other] & scope
        return (ones & others).bit_count() >= _ALIKE * (ones | others).bit_count()

    def _is_clock(self, trait: Trait) -> bool:
        """Today's date is in every turn of a day on which an operator rated."""
        turns = (unit.traits[trait].turn for unit in self._units_in(self._holders[trait] & self._bad))
        return trait.kind == "line" and all(is_clock(trait.name, turn.timestamp) for turn in turns)

    def _use(self, line: Trait) -> tuple[float, int]:
        features, bad = frozenset(Query.of(line.name).features), self._units_in(self._holders[line] & self._bad)
        replies = (unit.traits[line].turn.response_text[:_REPLY_CHARS] for unit in bad[-_REPLIES_WEIGHED:])
        return sum(weight_in(reply, features) for reply in replies), len(line.name)

    def _scope(self, trait: Trait) -> int:
        return self._scopes[trait.kind == "line"]

    def _set_of(self, units: Iterable[Unit]) -> int:
        return sum(self._bits[unit] for unit in units)

    def _units_in(self, units: int) -> list[Unit]:
        return [unit for unit, bit in self._bits.items() if units & bit]


def leading(
    sample: Sample, is_sure: Callable[[Pattern], bool], is_tried: Callable[[Trait], bool] = lambda _: True
) -> Iterator[Pattern]:
    """Yields the strongest patterns, each only if it stands out among the units that those before it leave."""
    whole = left = Ranking(sample, is_tried)
    for _ in range(_MOST_LEADING):
        if not (pattern := next(filter(is_sure, left.patterns()), None)):
            return
        yield replace(whole.counted(pattern.trait), chance=pattern.chance, alike=pattern.alike)
        sample = sample.without(pattern.holders)
        left = Ranking(sample, is_tried)
