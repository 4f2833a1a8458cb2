"""How likely a trait's share of the bad is by chance alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Table(NamedTuple):
    """The counts of one group of like units."""

    total: int
    bad: int
    holders: int
    bad_holders: int

    @property
    def is_telling(self) -> bool:
        return 0 < self.bad < self.total and 0 < self.holders < self.total


def surprise(tables: Sequence[Table]) -> float:
    """Returns by how many standard deviations the bad holders exceed chance. It is quick, and rough for few units."""
    excess = variance = 0.0
    for total, bad, holders, bad_holders in tables:
        excess += bad_holders - holders * bad / total
        variance += holders * (total - holders) * bad * (total - bad) / (total**2 * (total - 1))
    return excess / math.sqrt(variance) if variance else 0


def excess(table: Table, own: Table) -> float:
    """Returns how much some of a group's units add to the bad holders that chance does not account for."""
    bad, held = table.bad / table.total, table.holders / table.total
    return own.bad_holders - own.holders * bad - own.bad * held + own.total * bad * held


def exact_chance(tables: Sequence[Table]) -> float:
    """Returns the chance of at least so many bad holders, if within each group the trait made no difference.

    With one group this is Fisher's exact test, and with several the exact form of Mantel and Haenszel's.
    """
    chances = [1.0]
    for total, bad, holders, _ in tables:
        ways = math.comb(total, holders)
        own = [
            math.comb(bad, some) * math.comb(total - bad, holders - some) / ways
            for some in range(min(bad, holders) + 1)
        ]
        summed = [0.0] * (len(chances) + len(own) - 1)
        for some, chance in enumerate(own):
            for before, earlier in enumerate(chances if chance else ()):
                summed[before + some] += earlier * chance
        chances = summed
    return min(sum(chances[sum(table.bad_holders for table in tables) :]), 1)
