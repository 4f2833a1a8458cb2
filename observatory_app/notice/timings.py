"""Percentiles of the time that turns, calls or runs took."""

import math
from collections import Counter
from dataclasses import dataclass, field

from django.db.models import BigIntegerField, ExpressionWrapper, F, QuerySet

from observatory_app.models import Turn

# With this many, fifty turns lie beyond the 95th percentile, and they are read in a fraction of a second.
TIMED_TURNS = 1_000
# Knuth's multiplicative hash scatters neighbouring keys evenly.
_MULTIPLIER, _HASHES = 2_654_435_761, 2**32


@dataclass
class Timings:
    durations: Counter[float] = field(default_factory=Counter)

    def add(self, milliseconds: float | None, *, times: int = 1) -> None:
        if milliseconds is not None:
            self.durations[milliseconds] += times

    @property
    def p50(self) -> float | None:
        return self._percentile(0.5)

    @property
    def p95(self) -> float | None:
        return self._percentile(0.95)

    def _percentile(self, share: float) -> float | None:
        to_pass = math.ceil(share * self.durations.total())
        for duration in sorted(self.durations):
            to_pass -= self.durations[duration]
            if to_pass <= 0:
                return duration
        return None


def to_time(turns: QuerySet[Turn], count: int, size: int | None = None) -> QuerySet[Turn]:
    """Returns the turns, of which there are `count`, or an even sample if they are many.

    The sample is chosen by key, which an index holds, so the other turns are not read.
    """
    size = size or TIMED_TURNS
    if count <= size:
        return turns
    scattered = ExpressionWrapper(F("pk") * _MULTIPLIER % _HASHES, output_field=BigIntegerField())
    return turns.alias(scattered=scattered).filter(scattered__lt=_HASHES * size // count)
