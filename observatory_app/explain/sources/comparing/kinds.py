"""Tells whether a line's figure could stand in the place of a claim's, so that the two can be said to differ."""

import re

from observatory_app.explain.sources.claims import YEAR
from observatory_app.explain.sources.comparing.figures import Compared, Place
from observatory_app.explain.sources.comparing.subjects import shape_of
from observatory_app.text.quantities import Quantity, quantities_in

# A bare number that is further off than this is more likely in another unit, such as cents or seconds.
_TIMES_APART = 50
_IN_UTC = re.compile(r"Z|[+-]\d\d:?\d\d| ?(?:UTC|GMT)")


def is_same_kind(figure: Compared, place: Place) -> bool:
    own, theirs = figure.quantity, place.quantity
    if own.figure.kind in ("code", "link"):
        return shape_of(own.figure) == shape_of(theirs.figure) and not figure.claim.is_argument
    if own.figure.kind == "time":
        return not _may_be_other_zone(own, place)
    if own.figure.kind == "date":
        return not _may_be_counted_on(figure)
    if _is_year(own) != _is_year(theirs) or not (own.is_convertible_to(theirs) or own.amount == theirs.amount):
        return False
    if own.unit.name and theirs.unit.name:
        return True
    is_labelled = bool(place.clause.key or place.match.line.wording.label)
    if not (own.unit.name or theirs.unit.name):
        is_placed = bool(figure.own.around(own) & place.clause.around(theirs))
        return is_labelled or figure.claim.is_argument or is_placed
    # In running text a bare number is a count or a year, and no amount.
    is_value = is_labelled and not theirs.unit.name and not place.clause.text[theirs.end :].strip(" .")
    return (figure.claim.is_argument or is_value) and _are_near(own, theirs)


def _is_year(quantity: Quantity) -> bool:
    return not quantity.unit.name and bool(YEAR.fullmatch(quantity.figure.forms[0]))


def _are_near(own: Quantity, theirs: Quantity) -> bool:
    smaller, larger = sorted((own.amount or 0, theirs.amount or 0))
    return not smaller or larger < _TIMES_APART * smaller


def _may_be_other_zone(own: Quantity, place: Place) -> bool:
    is_same_minute = own.figure.forms[0][-2:] == place.quantity.figure.forms[0][-2:]
    return is_same_minute and bool(_IN_UTC.match(place.clause.text, place.quantity.end))


def _may_be_counted_on(figure: Compared) -> bool:
    """After "for three nights" or "two weeks later", a date is meant to be another."""
    said = f"{figure.prompts.record.turn.question_text[:2_000]} {figure.claim.text}"
    return any(each.unit.measures == "duration" for each in quantities_in(said))
