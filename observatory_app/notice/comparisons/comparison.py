"""Sets two sides against each other, decides which figures differ, and says so in one sentence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from observatory_app.notice.comparisons.estimates import differ
from observatory_app.notice.comparisons.figures import Figure, Measured, figures_of
from observatory_app.notice.comparisons.lines import Prompts, differing_lines
from observatory_app.notice.comparisons.outcomes import Outcomes
from observatory_app.notice.comparisons.sides import Side
from observatory_app.text.display import counted

# Two alike sides show some difference in at most one comparison of twenty.
_CHANCE = 0.05
# Flags and tools are many, so they share half of that chance, and do not make the main figures harder to tell.
_DETAILS = ("flag", "tool")
_LEAST_TO_DIFFER = 10
# With fewer turns than this, a tenth of them could fail on one side without any failure showing.
_LEAST_TO_AGREE = 30
_FEW_CONVERSATIONS = 5
# An amount that hardly varies differs beyond chance by the smallest step, which is no news.
_LEAST_CHANGE = 0.05
_MOST_SAID = 3


class Comparison:
    def __init__(self, a: Side, b: Side) -> None:
        outcomes = Outcomes(a.agent)
        self.a, self.b = Measured(a, outcomes), Measured(b, outcomes)
        self.figures = list(figures_of(self.a, self.b))
        self._doubted: list[Figure] = []
        for is_detail in (False, True):
            tested = [each for each in self.figures if (each.kind in _DETAILS) == is_detail and _is_testable(each)]
            for figure in tested:
                self._decide(figure, _CHANCE / 2 / len(tested))
        self.prompts = Prompts(a), Prompts(b)
        self.lines = differing_lines(*self.prompts)

    @property
    def differences(self) -> list[Figure]:
        return [each for each in self.figures if each.differs]

    @property
    def is_too_little(self) -> bool:
        sides = (self.a.side, self.b.side)
        is_thin = any(len(each.rows) < _LEAST_TO_AGREE or 1 < len(each.sizes) < _FEW_CONVERSATIONS for each in sides)
        return is_thin and not self.differences

    def sentence(self, a: str, b: str) -> str:
        """It is given the names of the two sides."""
        if self.is_too_little:
            return f"Too little to tell: {a} has {_extent(self.a.side)}, and {b} has {_extent(self.b.side)}."
        if self._doubted and not self.differences:
            return f"No figure of {a} and {b} clearly differs. {self._doubted[0].label}: {self._doubted[0].doubt}"
        if not self.differences:
            return f"No figure of {a} and {b} differs by more than chance could make it."
        # If the usual turn is slower, it goes without saying that the slowest are.
        medians = [each.is_up for each in self.differences if each.kind == "time"]
        differences = [each for each in self.differences if each.kind != "slow" or each.is_up not in medians]
        said = [_said(each) for each in differences[:_MOST_SAID]]
        if more := len(differences) - len(said):
            said.append(f"differs in {counted(more, 'more figure')}")
        return f"Compared with {a}, {b} {_listed(said)}{self._doubt(a, b)}."

    def _decide(self, figure: Figure, chance: float) -> None:
        if not _differs(figure, chance):
            return
        rated = figure.among_rated
        if not self._holds(figure, chance, is_up=figure.is_up):
            figure.doubt = "The difference rests on one user."
        elif rated and not self._holds(rated, _CHANCE, is_up=figure.is_up):
            shares = (f"{rated.write(each.value)} of {each.units:,}" if each else "none" for each in (rated.a, rated.b))
            figure.doubt = f"The difference does not hold among the rated turns ({', and '.join(shares)})."
        figure.differs = not figure.doubt
        if figure.doubt:
            self._doubted.append(figure)

    def _holds(self, figure: Figure, chance: float, *, is_up: bool) -> bool:
        return all(each.is_up == is_up and _differs(each, chance) for each in (figure, *self._without_a_user(figure)))

    def _without_a_user(self, figure: Figure) -> Iterator[Figure]:
        """A side with only a user or two keeps them, since there would be nobody left to ask."""
        if not (figure.a and figure.b):
            return
        (a, b), in_a, in_b = figure.readings, self.a.side.has_many_users, self.b.side.has_many_users
        for user in {*(a.weightiest(figure.b.value) if in_a else ()), *(b.weightiest(figure.a.value) if in_b else ())}:
            yield replace(figure, readings=(a.without(user) if in_a else a, b.without(user) if in_b else b))

    def _doubt(self, a: str, b: str) -> str:
        for name, each, other in ((a, self.a, self.b), (b, self.b, self.a)):
            if len(each.side.sizes) < _FEW_CONVERSATIONS:
                return f", but {name} has only {counted(len(each.side.sizes), 'conversation')}"
            if each.side.users and not each.side.has_many_users and other.side.has_many_users:
                return f", but {name} has only {counted(each.side.users, 'user')}"
            if not each.is_judged and any(figure.kind == "bad" for figure in self.differences):
                return f", but nobody has rated or scored {name}"
        return ""


def _is_testable(figure: Figure) -> bool:
    return not figure.doubt and all(each and each.units >= _LEAST_TO_DIFFER for each in (figure.a, figure.b))


def _differs(figure: Figure, chance: float) -> bool:
    if not (figure.a and figure.b):
        return False
    a, b = figure.a.value, figure.b.value
    is_news = figure.is_share or figure.kind == "score" or abs(a - b) >= _LEAST_CHANGE * max(a, b)
    return is_news and figure.write(a) != figure.write(b) and differ(figure.a, figure.b, chance)


def _said(figure: Figure) -> str:
    b, a = (figure.write(each.value) for each in (figure.b, figure.a) if each)
    return f"{figure.change} ({b} against {a})"


def _extent(side: Side) -> str:
    if not side.is_whole:
        return f"{counted(len(side.rows), 'turn')} in the sample"
    return f"{counted(side.turns, 'turn')} in {counted(len(side.sizes), 'conversation')}" if side.turns else "no turns"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
