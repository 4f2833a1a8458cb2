"""What is measured on each side, and how a difference in it is put into words."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from observatory_app.models.flags import CHECKED_FLAGS, Flag
from observatory_app.models.turns import UNITS_A_DOLLAR
from observatory_app.notice.comparisons.estimates import (
    Estimate,
    Values,
    mean_of,
    median_of,
    rare_share_of,
    share_of,
    slow_end_of,
)
from observatory_app.notice.comparisons.outcomes import Outcomes, ScoreName
from observatory_app.notice.comparisons.readings import Reading
from observatory_app.notice.comparisons.sides import Row, Side
from observatory_app.text.display import dollars, duration, number, percent, rounded
from observatory_app.turns.chat import TOOL_PREFIX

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
    "slow": Wording(
        "Took, 95th percentile", "is slower in its slowest turns", "is faster in its slowest turns", duration
    ),
    "tokens": Wording("Prompt tokens a turn", "takes more prompt tokens", "takes fewer prompt tokens", number),
    "flag": Wording("Flag {}", "is flagged {} more often", "is flagged {} less often"),
    "tool": Wording("Uses {}", "uses {} more often", "uses {} less often"),
}


@dataclass
class Figure:
    kind: str
    readings: tuple[Reading, Reading]
    name: str = ""
    unit: str = "turn"
    # This is false for an amount, such as a cost.
    is_share: bool = True
    # This says why no difference may be claimed, if there is a reason other than chance.
    doubt: str = ""
    # A difference must hold in this figure too.
    among_rated: "Figure | None" = None
    # For a tool, this is each side's filter of turns that finds all its uses, if one does.
    filters: tuple[dict[str, str], ...] = ({}, {})
    differs: bool = False

    @property
    def a(self) -> Estimate | None:
        return self.readings[0].estimate

    @property
    def b(self) -> Estimate | None:
        return self.readings[1].estimate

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
        self._rows = side.rows if self._judged is None else self._judged

    @property
    def is_judged(self) -> bool:
        return any(row.is_judged for row in self._rows)

    @property
    def bad(self) -> int:
        count = sum(bool(row.is_bad) for row in self._rows)
        return self.side.of_all(count) if self._judged is None else count

    @property
    def is_exact(self) -> bool:
        """Says whether the counts and the cost are of every turn."""
        return self.side.is_whole or (self.side.is_tallied and self._judged is not None)

    def bad_share(self) -> Reading:
        def of_all_turns(values: Values) -> Estimate:
            left_out = len(self._rows) - len(values)
            return rare_share_of([key for key, value in values if value], max(self.side.turns - left_out, 1))

        is_sampled = self._judged is None or not self.side.turns
        return Reading(_badness(self._rows), _share_true if is_sampled else of_all_turns)

    def rated(self, verdicts: Collection[ScoreName]) -> list[Row]:
        """Returns the turns that an operator rated, or that have one of these scores."""
        scored = {each.row.pk for name in verdicts for each in self.scores[name]}
        return [row for row in self._rows if row.is_rated or row.is_bad or row.pk in scored]


def figures_of(a: Measured, b: Measured) -> Iterator[Figure]:
    """The most important come first."""
    sides = a.side, b.side

    def both(read: Callable[..., Reading], *given: object) -> tuple[Reading, Reading]:
        return read(a.side, *given), read(b.side, *given)

    yield Figure("failed", both(_failed))
    yield _bad(a, b)
    yield from _scores(a, b)
    is_priced = not any(side.usage.unpriced_calls for side in sides)
    doubt = "" if is_priced else "Some calls have no price, so this is not compared."
    yield Figure("cost", both(_cost), is_share=False, doubt=doubt)
    yield Figure("time", both(_time, median_of), is_share=False)
    yield Figure("slow", both(_time, slow_end_of), is_share=False)
    yield Figure("tokens", both(_tokens), is_share=False)
    for flag in Flag:
        if flag is not Flag.BAD_SCORE and any(row.flags & flag.value for side in sides for row in side.rows):
            yield Figure("flag", both(_flagged, flag), flag.label)
    yield from _tools(a.side, b.side)


def _failed(side: Side) -> Reading:
    exact = min(side.failed / max(side.turns, 1), 1)
    seen = sum(bool(row.has_failed) for row in side.rows) / max(len(side.rows), 1)

    def measure(values: Values) -> Estimate | None:
        """Without a user, the share of all turns changes as that of the sample does."""
        hits = [key for key, value in values if value]
        change = len(hits) / len(values) / seen if hits else float(not seen)
        return share_of(hits, Counter(key for key, _ in values), exactly=min(exact * change, 1))

    return Reading(((row, bool(row.has_failed)) for row in side.rows), measure)


def _bad(a: Measured, b: Measured) -> Figure:
    figure = Figure("bad", (a.bad_share(), b.bad_share()))
    # A score that is never bad, such as a length, does not make a turn a rated one.
    scores = (item for each in (a, b) for item in each.scores.items())
    verdicts = {name for name, given in scores if name.unit == "turn" and any(each.is_bad for each in given)}
    of_a, of_b = a.rated(verdicts), b.rated(verdicts)
    if any(_is_key(name, a.side) for name in verdicts):
        figure.doubt = f"This counts the score {a.side.key}, so it is not compared."
    elif not all(row.is_bad for row in (*of_a, *of_b)):
        figure.among_rated = Figure("bad", (Reading(_badness(of_a), _share_true), Reading(_badness(of_b), _share_true)))
    return figure


def _badness(rows: Iterable[Row]) -> list[tuple[Row, float]]:
    return [(row, bool(row.is_bad)) for row in rows]


def _is_key(score: ScoreName, side: Side) -> bool:
    """A score that the sides were chosen by differs as a matter of course."""
    return score.name.casefold() == side.key.casefold()


def _scores(a: Measured, b: Measured) -> Iterator[Figure]:
    names = (name for name in sorted({*a.scores, *b.scores}) if not _is_key(name, a.side))
    counts = Counter({name: len(a.scores[name]) + len(b.scores[name]) for name in names})
    for name, _ in counts.most_common(_MOST_SCORES):
        of_a, of_b = ([(scored.row, scored.value) for scored in each.scores[name]] for each in (a, b))
        is_share = all(value in (0, 1) for _, value in (*of_a, *of_b))
        measure = _share_true if is_share else mean_of
        yield Figure("score", (Reading(of_a, measure), Reading(of_b, measure)), name.name, name.unit, is_share)


def _share_true(values: Values) -> Estimate | None:
    return share_of([key for key, value in values if value], Counter(key for key, _ in values))


def _cost(side: Side) -> Reading:
    rows = side.rows if any(row.cost is not None for row in side.rows) else []
    return Reading(((row, (row.cost or 0) / UNITS_A_DOLLAR) for row in rows), mean_of)


def _time(side: Side, measure: Callable[[Values], Estimate | None]) -> Reading:
    return Reading(((row, row.duration_ms) for row in side.rows if row.duration_ms is not None), measure)


def _tokens(side: Side) -> Reading:
    return Reading(((row, row.prompt_tokens) for row in side.rows), mean_of)


def _flagged(side: Side, flag: Flag) -> Reading:
    """The newest turns are checked first, so those that still wait must not count as unflagged."""
    rows = [row for row in side.rows if row.is_checked] if flag.value & CHECKED_FLAGS else side.rows
    return Reading(((row, bool(row.flags & flag.value)) for row in rows), _share_true)


class _Uses:
    """The turns of a side that use each tool, be it sent as an action or as a step."""

    def __init__(self, side: Side) -> None:
        self._rows = side.rows
        self.turns = defaultdict[str, set[int]](set)
        self._listed = defaultdict[str, Counter[tuple[str, str]]](Counter)
        for row in side.rows:
            actions = [(name, "action", name) for name in {*row.actions, *row.executed_actions}]
            steps = [(name.removeprefix(TOOL_PREFIX), "providerName", name) for name in row.tool_steps]
            for tool, parameter, name in (*actions, *steps):
                self.turns[tool].add(row.pk)
                self._listed[tool][parameter, name] += 1

    def share(self, tool: str) -> float:
        return len(self.turns[tool]) / max(len(self._rows), 1)

    def reading(self, tool: str) -> Reading:
        return Reading(((row, row.pk in self.turns[tool]) for row in self._rows), _share_true)

    def filter(self, tool: str) -> dict[str, str]:
        return dict(sorted(each for each, count in self._listed[tool].items() if count == len(self.turns[tool]))[:1])


def _tools(a: Side, b: Side) -> Iterator[Figure]:
    of_a, of_b = _Uses(a), _Uses(b)
    names = sorted({*of_a.turns, *of_b.turns}, key=lambda name: (-max(of_a.share(name), of_b.share(name)), name))
    for name in names[:_MOST_TOOLS]:
        filters = of_a.filter(name), of_b.filter(name)
        yield Figure("tool", (of_a.reading(name), of_b.reading(name)), name, filters=filters)
