"""Tells whether a figure is the sum, difference or product of figures that were at hand.

Among all the numbers of a long prompt, some two give any figure by chance. So the nearest numbers are tried first,
and no more are once a chance hit has become likely.
"""

import itertools
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from observatory_app.explain.sources.claims import Claim
from observatory_app.explain.sources.comparing.subjects import clauses_in
from observatory_app.explain.sources.prompts import Match, Prompts
from observatory_app.explain.sources.queries import Feature
from observatory_app.explain.sources.voices import Voice
from observatory_app.text.quantities import MONEY, Quantity, quantities_in
from observatory_app.text.sentences import without_list_mark

# A figure that was made up may pass for a computed one about this often.
_CHANCE = 0.04
_MOST_OPERANDS = 14
_LARGEST_COUNT = 100
_YEARS = range(1900, 2101)
_LINES_SEARCHED = 30


class Operand(NamedTuple):
    amount: Decimal
    quantity: Quantity
    # This is None for a figure of the reply that no line holds, such as a subtotal.
    match: Match | None
    is_in_claim: bool = False


class Result(NamedTuple):
    amount: Decimal
    sign: str
    operands: Sequence[Operand]

    @property
    def working(self) -> str:
        return f" {self.sign} ".join(f"{each.amount:f}{'%' * _is_share(each)}" for each in self.operands)

    @property
    def matches(self) -> list[Match]:
        return [each.match for each in self.operands if each.match]


def worked_out(prompts: Prompts, claim: Claim, sought: Quantity, matches: list[Match]) -> Result | None:
    if not sought.amount or not (sought.figure.is_telling or sought.unit.name or claim.is_argument):
        return None
    operands: list[Operand] = []
    near_misses: set[Decimal] = set()
    # Results within a fifth of the figure show how densely they lie, in steps of its last digit.
    step = Decimal(10) ** min(int(sought.amount.normalize().as_tuple().exponent), 0)
    most_misses = max(_CHANCE * float(sought.amount / step) * 2 / 5, 1)
    for operand in itertools.islice(_at_hand(prompts, claim, sought, matches), _MOST_OPERANDS):
        for result in _results(sought, operand, operands):
            if result.matches and _gives(result, sought):
                return result
            if abs(result.amount - sought.amount) < sought.amount / 5:
                near_misses.add(result.amount)
        if len(near_misses) > most_misses:
            return None
        operands.append(operand)
    return None


def _gives(result: Result, sought: Quantity) -> bool:
    as_source = sought._replace(amount=result.amount, figure=sought.figure._replace(forms=("",)))
    return sought._replace(is_rough=False).restates(as_source)


def _results(sought: Quantity, new: Operand, earlier: list[Operand]) -> Iterator[Result]:
    """Yields those that the new operand has a part in."""
    amounts = [each for each in earlier if _is_amount(each, sought)]
    for other in earlier:
        yield from _products(sought, new, other)
        yield from _products(sought, other, new)
    for other in amounts if _is_amount(new, sought) else ():
        larger, smaller = sorted((new, other), key=lambda each: -each.amount)
        yield Result(new.amount + other.amount, "+", (larger, smaller))
        yield Result(larger.amount - smaller.amount, "−", (larger, smaller))
    # A total is of figures that are listed together.
    for start in range(len(amounts) - 1) if _is_amount(new, sought) else ():
        added = [new, *reversed(amounts[start:])]
        yield Result(sum((each.amount for each in added), Decimal()), "+", added)


def _products(sought: Quantity, amount: Operand, factor: Operand) -> Iterator[Result]:
    if not _is_amount(amount, sought):
        return
    if _is_share(factor):
        part = amount.amount * factor.amount / 100
        for result, sign in ((part, "×"), (amount.amount + part, "+"), (amount.amount - part, "−")):
            yield Result(result, sign, (amount, factor))
    # A dose or a period is not multiplied by whatever count the user happened to name.
    elif _is_count(factor) and (factor.is_in_claim or sought.unit.measures in (MONEY, "")):
        yield Result(amount.amount * factor.amount, "×", (amount, factor))


def _is_amount(operand: Operand, sought: Quantity) -> bool:
    unit = operand.quantity.unit
    is_recorded = operand.match is not None and bool(operand.match.line.wording.fields)
    return unit == sought.unit or (not unit.name and is_recorded) or (not sought.unit.name and unit.measures == MONEY)


def _is_share(operand: Operand) -> bool:
    return operand.quantity.unit.name == "%"


def _is_count(operand: Operand) -> bool:
    is_whole = operand.amount == operand.amount.to_integral()
    return operand.quantity.unit.measures in ("", "duration") and is_whole and 1 < operand.amount <= _LARGEST_COUNT


def _at_hand(prompts: Prompts, claim: Claim, sought: Quantity, matches: list[Match]) -> Iterator[Operand]:
    """Yields the reply's own numbers, then those of the nearest lines, and then those of the latest."""
    seen: set[tuple[Decimal, str]] = set()
    for operand in _said(prompts, claim, sought, matches):
        seen.add((operand.amount, operand.quantity.unit.name))
        yield operand
    lines = prompts.lines
    latest = (at for at in reversed(range(len(lines))) if lines[at].wording.has_figure)
    for match in itertools.chain(matches[:2], map(prompts.match_at, itertools.islice(latest, _LINES_SEARCHED))):
        numbers = (each for clause in clauses_in(match, claim) for each in clause.quantities)
        for each in numbers if match.voice is not Voice.CALL else ():
            if each.amount and _may_count(each) and (each.amount, each.unit.name) not in seen:
                seen.add((each.amount, each.unit.name))
                yield Operand(each.amount, each, _holding(match, each))


def _said(prompts: Prompts, claim: Claim, sought: Quantity, matches: list[Match]) -> Iterator[Operand]:
    """Yields the numbers of the claim and of what stands before it, the nearest first."""
    before = claim.beside if claim.is_argument else claim.beside.partition(claim.text)[0]
    rows = [] if claim.is_argument else [claim.text]
    for row in (*rows, *reversed(before[-2_000:].splitlines())):
        for each in reversed(quantities_in(without_list_mark(row))):
            if each.amount and each.amount != sought.amount and _may_count(each):
                holders = prompts.holders(Feature(each.figure.forms, 1))
                found = [match for match in matches if match.at in holders] + [*map(prompts.match_at, holders[-20:])]
                best = min((match for match in found if match.voice is not Voice.CALL), key=_voice, default=None)
                yield Operand(each.amount, each, best and _holding(best, each), row is claim.text)


def _may_count(quantity: Quantity) -> bool:
    return bool(quantity.unit.name) or quantity.amount not in _YEARS


def _holding(match: Match, quantity: Quantity) -> Match:
    return match._replace(held=frozenset([Feature(quantity.figure.forms, 2, True)]))


def _voice(match: Match) -> Voice:
    return match.voice
