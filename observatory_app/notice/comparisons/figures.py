"""What is measured on each side, and how a difference in it is put into words."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from observatory_app.models.flags import CHECKED_FLAGS, Flag
from observatory_app.models.turns import UNITS_A_DOLLAR
from observatory_app.notice.comparisons.estimates import Estimate, Values, mean_of, median_of, rare_share_of, share_of
from observatory_app.notice.comparisons.outcomes import Outcomes
from observatory_app.notice.comparisons.sides import Side
from observatory_app.text.display import dollars, duration, number, percent, rounded

_MOST_SCORES, _MOST_TOOLS = 10, 20


def _fine_percent(share: float) -> str:
    """Most trouble is rare, and 1.4% against 0.6% must not read as 1% against 1%."""
    return f"{100 * share:.2g}%" if 0.0001 <= share < 0.0995 else percent(share)


class Wording(NamedTuple):
    label: str
    # Each of these follows the name of the second side.
    more: str
    less: str
    write: Callable[[float], str] = _fine_percent


WORDINGS = {
    "failed": Wording("Failed or timed out", "fails more often", "fails less often"),
    "bad": Wording("Rated or scored bad", "is rated bad more often", "is rated bad less often"),
    "score": Wording("Score {}", "scores higher on {}", "scores lower on {}", lambda value: f"{rounded(value):g}"),
    "cost": Wording("Cost a turn", "costs more a turn", "costs less a turn", dollars),
    "time": Wording("Took, median", "is slower", "is faster", duration),
    "tokens": Wording("Prompt tokens a turn", "takes more prompt tokens", "takes fewer prompt tokens", number),
    "flag": Wording("Flag {}", "is flagged {} more often", "is flagged {} less often"),
    "tool": Wording("Uses {}", "uses {} more often", "uses {} less often"),
}


@dataclass
class Figure:
    kind: str
    a: Estimate | None
    b: Estimate | None
    name: str = ""
    unit: str = "turn"
    # This is false for an amount, such as a cost.
    is_share: bool = True
    # This is false if the two were not measured alike, so that no difference may be claimed.
    is_fair: bool = True
    differs: bool = False

    @property
    def label(self) -> str:
        return WORDINGS[self.kind].label.format(self.name) + (", of rooms" if self.unit == "room" else "")

    @property
    def is_up(self) -> bool:
        return bool(self.a and self.b and self.b.value > self.a.value)

    @property
    def change(self) -> str:
        return (WORDINGS[self.kind].more if self.is_up else WORDINGS[self.kind].less).format(self.name)

    def write(self, value: float) -> str:
        return _fine_percent(value) if self.is_share else WORDINGS[self.kind].write(value)


class Measured:
    """A side with its ratings and scores."""

    def __init__(self, side: Side, outcomes: Outcomes) -> None:
        self.side, self._judged, self.scores = side, outcomes.judged(side), outcomes.scores(side)

    @property
    def is_judged(self) -> bool:
        return any(row.is_judged for row in (self.side.rows if self._judged is None else self._judged))

    @property
    def bad(self) -> int:
        return self.side.of_all(len(self._bad)) if self._judged is None else len(self._bad)

    @property
    def is_exact(self) -> bool:
        """Says whether the counts and the cost are of every turn."""
        return self.side.is_whole or (self.side.is_tallied and self._judged is not None)

    def bad_share(self) -> Estimate | None:
        if self._judged is None or not self.side.turns:
            return share_of(self._bad, self.side.sizes)
        return rare_share_of(self._bad, self.side.turns)

    @cached_property
    def _bad(self) -> list[Hashable]:
        return [row.conversation for row in (self.side.rows if self._judged is None else self._judged) if row.is_bad]


def figures_of(a: Measured, b: Measured) -> Iterator[Figure]:
    """The most important come first."""
    sides = a.side, b.side
    yield Figure("failed", _failed(a.side), _failed(b.side))
    yield Figure("bad", a.bad_share(), b.bad_share())
    yield from _scores(a, b)
    is_priced = not any(side.usage.unpriced_calls for side in sides)
    yield Figure("cost", _cost(a.side), _cost(b.side), is_share=False, is_fair=is_priced)
    yield Figure("time", _time(a.side), _time(b.side), is_share=False)
    yield Figure("tokens", _tokens(a.side), _tokens(b.side), is_share=False)
    for flag in Flag:
        if flag is not Flag.BAD_SCORE and any(row.flags & flag.value for side in sides for row in side.rows):
            yield Figure("flag", _flagged(a.side, flag), _flagged(b.side, flag), flag.label)
    yield from _tools(a.side, b.side)


def _failed(side: Side) -> Estimate | None:
    hits = [row.conversation for row in side.rows if row.has_failed]
    return share_of(hits, side.sizes, exactly=min(side.failed / max(side.turns, 1), 1))


def _scores(a: Measured, b: Measured) -> Iterator[Figure]:
    counts = Counter({name: len(a.scores[name]) + len(b.scores[name]) for name in sorted({*a.scores, *b.scores})})
    for name, _ in counts.most_common(_MOST_SCORES):
        is_share = all(value in (0, 1) for each in (a, b) for _, value in each.scores[name])
        measure = _share_true if is_share else mean_of
        yield Figure("score", measure(a.scores[name]), measure(b.scores[name]), name.name, name.unit, is_share)


def _share_true(values: Values) -> Estimate | None:
    return share_of([key for key, value in values if value], Counter(key for key, _ in values))


def _cost(side: Side) -> Estimate | None:
    if all(row.cost is None for row in side.rows):
        return None
    return mean_of([(row.conversation, (row.cost or 0) / UNITS_A_DOLLAR) for row in side.rows])


def _time(side: Side) -> Estimate | None:
    return median_of([(row.conversation, row.duration_ms) for row in side.rows if row.duration_ms is not None])


def _tokens(side: Side) -> Estimate | None:
    return mean_of([(row.conversation, row.prompt_tokens) for row in side.rows])


def _flagged(side: Side, flag: Flag) -> Estimate | None:
    """The newest turns are checked first, so those that still wait must not count as unflagged."""
    rows = [row for row in side.rows if row.is_checked] if flag.value & CHECKED_FLAGS else side.rows
    sizes = side.sizes if rows is side.rows else Counter(row.conversation for row in rows)
    return share_of([row.conversation for row in rows if row.flags & flag.value], sizes)


def _tools(a: Side, b: Side) -> Iterator[Figure]:
    of_a, of_b = _uses(a), _uses(b)

    def largest_share(name: str) -> float:
        return max(len(of_a[name]) / max(len(a.rows), 1), len(of_b[name]) / max(len(b.rows), 1))

    for name in sorted(sorted({*of_a, *of_b}), key=largest_share, reverse=True)[:_MOST_TOOLS]:
        yield Figure("tool", share_of(of_a[name], a.sizes), share_of(of_b[name], b.sizes), name)


def _uses(side: Side) -> dict[str, list[Hashable]]:
    uses = defaultdict(list)
    for row in side.rows:
        for name in {*row.actions, *row.executed_actions}:
            uses[name].append(row.conversation)
    return uses
