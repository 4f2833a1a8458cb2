"""How much work each benchmark does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scale:
    # This is 1 for the published figures. A very small one only shows that a benchmark still runs.
    factor: float

    @property
    def is_trial(self) -> bool:
        return self.factor < 0.01

    def of(self, count: int, *, least: int = 1) -> int:
        return max(round(count * self.factor), least)

    def repeats(self, count: int) -> int:
        """Samples and runs are cut only in a trial run, since fewer of them would save little."""
        return min(count, 2) if self.is_trial else count

    @property
    def settling_seconds(self) -> float:
        """The background work that follows new turns, such as looking for findings, is done within this time."""
        return 1 if self.is_trial else 45
