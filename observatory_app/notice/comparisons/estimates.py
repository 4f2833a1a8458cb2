"""Figures with their intervals. A conversation's turns are alike, so they count for less than their number."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

from observatory_app.text.intervals import Z_FOR_95, wilson

# Each value comes with the conversation that it is from.
Values = Sequence[tuple[Hashable, float]]


class Estimate(NamedTuple):
    value: float
    # This is how many turns or rooms it was measured on.
    units: int
    # This gives the interval that is so many standard deviations wide, to each side.
    bounds: Callable[[float], tuple[float, float]] | None

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.bounds(Z_FOR_95) if self.bounds else None


def share_of(hits: Sequence[Hashable], sizes: Counter[Hashable], *, exactly: float | None = None) -> Estimate | None:
    """`hits` has the conversation of each turn that counts, and `sizes` the turns of each conversation."""
    if not (count := sizes.total()):
        return None
    seen = len(hits) / count
    spread = seen * (1 - seen) * count / max(count - 1, 1)
    share, trials = seen if exactly is None else exactly, count / _likeness(Counter(hits), sizes, spread)
    return Estimate(share, count, lambda z: wilson(share, trials, z))


def rare_share_of(hits: Sequence[Hashable], count: int) -> Estimate:
    """The other turns have not been read. As they are nearly all, the hits' own clumping is what matters."""
    clumping = sum(each**2 for each in Counter(hits).values()) / len(hits) if hits else 1
    share = min(len(hits) / count, 1)
    return Estimate(share, count, lambda z: wilson(share, count / clumping, z))


def mean_of(values: Values) -> Estimate | None:
    numbers, sizes = [value for _, value in values], Counter(key for key, _ in values)
    if len(numbers) < 2:
        return Estimate(numbers[0], 1, None) if numbers else None
    mean, sums = fmean(numbers), defaultdict[Hashable, float](float)
    for key, value in values:
        sums[key] += value
    spread = math.fsum((each - mean) ** 2 for each in numbers) / (len(numbers) - 1)
    error = math.sqrt(spread * _likeness(sums, sizes, spread) / len(numbers))
    freedom, floor = (len(sizes) if len(sizes) > 1 else len(numbers)) - 1, 0 if min(numbers) >= 0 else -math.inf

    def bounds(z: float) -> tuple[float, float]:
        reach = _student(z, freedom) * error
        return max(mean - reach, floor), mean + reach

    return Estimate(mean, len(numbers), bounds)


def median_of(values: Values) -> Estimate | None:
    # The median lies outside the whole range of five values more than once in twenty.
    return _percentile_of(values, 0.5, least=6)


def slow_end_of(values: Values) -> Estimate | None:
    """Returns the 95th percentile. Of under twenty values, that is only the largest."""
    return _percentile_of(values, 0.95, least=20)


def _percentile_of(values: Values, share: float, least: int) -> Estimate | None:
    if not (numbers := sorted(value for _, value in values)):
        return None
    sizes = Counter(key for key, _ in values)

    def at(part: float) -> float:
        return numbers[min(max(math.ceil(part * len(numbers)) - 1, 0), len(numbers) - 1)]

    def likeness(beyond: list[Hashable]) -> float:
        part = len(beyond) / len(numbers)
        return _likeness(Counter(beyond), sizes, part * (1 - part))

    # Timeouts all take the same time, so that none lies above the percentile. Few do anyway, so the median helps.
    own, middle = at(share), at(0.5)
    groups = [key for key, value in values if value >= own], [key for key, value in values if value > middle]
    trials = len(numbers) / max(map(likeness, groups))

    def bounds(z: float) -> tuple[float, float]:
        reach = z * math.sqrt(share * (1 - share) / trials)
        low, high = wilson(share, trials, z)
        return at(min(low, share - reach)), at(max(high, share + reach) + 1 / len(numbers))

    return Estimate(own, len(numbers), bounds if len(numbers) >= least else None)


def differ(one: Estimate, other: Estimate, chance: float) -> bool:
    """Says whether luck would put them so far apart less often than `chance`. This is Newcombe's method."""
    low, high = sorted((one, other), key=lambda each: each.value)
    if not (low.bounds and high.bounds):
        return False
    z = NormalDist().inv_cdf(1 - chance / 2)
    return high.value - low.value > math.hypot(low.bounds(z)[1] - low.value, high.value - high.bounds(z)[0])


def _likeness(sums: Mapping[Hashable, float], sizes: Counter[Hashable], spread: float) -> float:
    """Returns how many turns tell as much as one independent turn would. This is a survey's design effect."""
    if len(sizes) < 2 or spread <= 0:
        return 1
    count = sizes.total()
    mean = sum(sums.values()) / count
    between = sum((sums.get(key, 0) - mean * size) ** 2 for key, size in sizes.items()) * len(sizes) / (len(sizes) - 1)
    return min(max(between / (count * spread), 1), count)


def _student(z: float, freedom: int) -> float:
    """Returns Student's quantile for a normal one, by Wallace's approximation."""
    return math.sqrt(freedom * math.expm1((z * (8 * freedom + 3) / (8 * freedom + 1)) ** 2 / freedom))
