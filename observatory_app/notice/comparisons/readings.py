"""The values behind a figure, kept with their turns so that it can be worked out again without one user."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from statistics import fmean

from observatory_app.notice.comparisons.estimates import Estimate, Values
from observatory_app.notice.comparisons.sides import Row


class Reading:
    def __init__(self, values: Iterable[tuple[Row, float]], measure: Callable[[Values], Estimate | None]) -> None:
        self._values, self._measure = list(values), measure

    @cached_property
    def estimate(self) -> Estimate | None:
        return self._measure([(row.conversation, value) for row, value in self._values])

    def without(self, user: str) -> "Reading":
        return Reading(((row, value) for row, value in self._values if row.user != user), self._measure)

    def weightiest(self, other: float) -> set[str]:
        """Returns the users who do most to keep the figure from the other side's. One turn's weight is only chance."""
        turns = Counter(row.user for row, _ in self._values if row.user)
        if not (self.estimate and (regulars := [user for user, count in turns.items() if count > 1])):
            return set()
        sign = 1 if self.estimate.value > other else -1
        gaps = [sign * (value - other) for _, value in self._values]
        # A mean is moved by how far a user's values lie beyond, and a percentile by how many of them do.
        weights = turns, self._pulls(gaps), self._pulls([gap > 0 for gap in gaps])
        return {max(regulars, key=each.__getitem__) for each in weights}

    def _pulls(self, amounts: list[float]) -> dict[str | None, float]:
        mean, pulls = fmean(amounts), defaultdict[str | None, float](float)
        for (row, _), amount in zip(self._values, amounts, strict=True):
            pulls[row.user] += amount - mean
        return pulls
