"""What counts as a failure, and the newest turns or rooms that have been judged by that."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple
from uuid import UUID

from django.db.models import BooleanField, Exists, ExpressionWrapper, Max, Min, OuterRef, Q, QuerySet

from observatory_app.explain.search.fields import score_lookups
from observatory_app.models import Agent, RoomScore, Score, Turn
from observatory_app.models.flags import Flag, has_flag
from observatory_app.record.scores import FEEDBACK
from observatory_app.storage.paging import TURN_ORDER, newest_first

UnitName = Literal["turn", "room"]
UNITS: tuple[UnitName, ...] = ("turn", "room")
# Few turns are ever rated, so many more are looked through than for a score.
NEWEST_TURNS, NEWEST_SCORES = 20_000, 5_000
MOST_NAMES = 30
_MOST_ASKED = 400
# What nearly every turn gets is the usual outcome, and no failure.
_NEARLY_ALWAYS = 0.85
_NAMES_TROUBLE = re.compile(
    r"toxic|hallucinat|error|fail|risk|violat|refus|harm|bias|pii|leak|escalat|spam|unsafe|flag|wrong|abus|jailbreak"
    r"|inject|frustrat|churn|retr(?:y|ies)|cost|latency",
    re.IGNORECASE,
)

Key = int | UUID


class Outcome(NamedTuple):
    # This is as the filter `score` takes it. Without one, it is bad ratings, or a room's scores that are marked bad.
    score: str = ""
    unit: UnitName = "turn"

    @property
    def name(self) -> str:
        return str(score_lookups(self.score)["name"])

    @property
    def is_ratings(self) -> bool:
        return self == Outcome()


class Judged(NamedTuple):
    """A turn, by its key, or a room, by its id."""

    key: Key
    is_bad: bool


def choose_outcome(agent: Agent, turns: QuerySet[Turn], score: str, unit: UnitName | None = None) -> Outcome:
    """If both turns and rooms have the score, it takes whichever have it more often. Ratings are of turns."""
    of_turns, of_rooms = (Outcome(score, each) for each in UNITS)
    if unit:
        return Outcome(score, unit)
    if not score:
        is_of_rooms = not rated(turns, "bad", 1) and any(each.is_bad for each in judged(agent, turns, of_rooms))
        return of_rooms if is_of_rooms else of_turns
    on_turns, on_rooms = (scores_of(agent, turns, each).values("pk")[:NEWEST_SCORES] for each in (of_turns, of_rooms))
    return of_rooms if (rooms := on_rooms.count()) and rooms >= on_turns.count() else of_turns


def judged(agent: Agent, turns: QuerySet[Turn], outcome: Outcome) -> list[Judged]:
    """The newest come first. One that has several scores of that name is bad if any of them is."""
    if outcome.is_ratings:
        return _rated(turns)
    scores = scores_of(agent, turns, outcome).annotate(fails=ExpressionWrapper(_bound(agent, outcome), BooleanField()))
    found: dict[Key, bool] = {}
    for key, fails in scores.values_list("turn" if outcome.unit == "turn" else "room_id", "fails")[:NEWEST_SCORES]:
        found[key] = fails or found.get(key, False)
    return [Judged(*each) for each in found.items()]


def rated(turns: QuerySet[Turn], rating: str, most: int) -> list[tuple[int, int]]:
    """Returns the times and keys of the newest turns that the filter `rating` finds, oldest first."""
    ways = [turns.filter(pk__in=Turn.objects.filter(rating__value=rating).values("pk"))]
    ways += [turns.filter(has_flag(Flag.BAD_SCORE.label), rating__isnull=True)] if rating == "bad" else []
    found = (newest_first(each, TURN_ORDER).values_list("timestamp", "pk")[:most] for each in ways)
    return sorted(row for rows in found for row in rows)[-most:]


def rated_good(agent: Agent, turns: QuerySet[Turn], bad: Sequence[int], since: int, most: int) -> list[tuple[int, int]]:
    """As `rated`, but a turn is also good by a thumb up, or by passing a score that marked one of the `bad` turns."""
    marks = Score.objects.filter(turn__in=bad[:_MOST_ASKED], is_bad=True).order_by().values_list("name", flat=True)
    rows = set(rated(turns, "good", most))
    for name in sorted({FEEDBACK, *marks})[:MOST_NAMES]:
        passed = scores_of(agent, turns, Outcome()).filter(name=name, timestamp__gte=since, is_bad=False)
        rows.update(passed.values_list("turn__timestamp", "turn")[:most])
    failed = set(bad)
    return sorted(row for row in rows if row[1] not in failed)


def scores_of(agent: Agent, turns: QuerySet[Turn], outcome: Outcome) -> QuerySet[Any]:
    """Returns the scores of these turns, or of the rooms that have one of them, newest first."""
    own = turns.filter(pk=OuterRef("turn")) if outcome.unit == "turn" else in_scored_room(agent, turns)
    scores = _table(agent, outcome.unit).filter(Exists(own)).order_by("-timestamp")
    return scores.filter(name=outcome.name) if outcome.score else scores


def in_scored_room(agent: Agent, turns: QuerySet[Turn]) -> QuerySet[Turn]:
    """Returns a subquery for rooms' scores. The filters are nested, so that the room's index leads and not theirs."""
    return Turn.objects.filter(Exists(turns.filter(pk=OuterRef("pk"))), agent=agent.pk, room_id=OuterRef("room_id"))


def scored_outcomes(agent: Agent) -> list[Outcome]:
    """Returns one for each of the first names of turns' scores and of rooms', the last given first."""
    latest: dict[Outcome, int] = {}
    for unit in UNITS:
        scores, name = _table(agent, unit), ""
        for _ in range(MOST_NAMES):
            # Each step is one look into an index, whereas asking for the distinct names would read every score.
            if not (name := scores.filter(name__gt=name).order_by("name").values_list("name", flat=True).first() or ""):
                break
            given = scores.filter(name=name).order_by("-timestamp").values_list("timestamp", flat=True)
            latest[Outcome(name, unit)] = given.first() or 0
    return sorted(latest, key=lambda outcome: -latest[outcome])


def label_of(agent: Agent, outcome: Outcome) -> str:
    """Says what is bad, as the filter `score` would take it."""
    if not outcome.score:
        return "bad ratings" if outcome.is_ratings else "scores marked bad"
    if outcome.score != outcome.name:
        return outcome.score
    if _goes_by_marks(agent, outcome):
        return f"{outcome.name} marked bad"
    newest = _table(agent, outcome.unit).filter(name=outcome.name).order_by("-timestamp")
    return outcome.name + ("=false" if newest.values_list("is_boolean", flat=True).first() else "<=0")


def halfway_bound(agent: Agent, outcome: Outcome) -> Outcome | None:
    """Returns the outcome that takes the lower half of a score's range for bad, if nothing else says what is."""
    if outcome.score != outcome.name or _goes_by_marks(agent, outcome):
        return None
    ends = _table(agent, outcome.unit).filter(name=outcome.name).aggregate(low=Min("value"), high=Max("value"))
    if ends["low"] == ends["high"] or (ends["low"], ends["high"]) == (0, 1):
        return None
    return Outcome(f"{outcome.name}<{(ends['low'] + ends['high']) / 2:.12g}", outcome.unit)


def is_high_bad(agent: Agent, outcome: Outcome) -> bool:
    """Says whether 0 or false may be no failure, as for toxicity. The sender's marks tell best, and else its name."""
    newest = _table(agent, outcome.unit).filter(name=outcome.name).order_by("-timestamp")[:NEWEST_SCORES]
    scores = list(newest.values_list("is_bad", "value"))
    if marked := [value for is_bad, value in scores if is_bad]:
        return bool(max(marked) > 0)
    is_nearly_always_low = sum(value <= 0 for _, value in scores) > _NEARLY_ALWAYS * len(scores)
    return is_nearly_always_low or bool(_NAMES_TROUBLE.search(outcome.name))


def _bound(agent: Agent, outcome: Outcome) -> Q:
    """Returns what a bad score meets."""
    if given := {lookup: value for lookup, value in score_lookups(outcome.score).items() if lookup != "name"}:
        return Q(**given)
    return Q(is_bad=True) if not outcome.score or _goes_by_marks(agent, outcome) else Q(value__lte=0)


def _goes_by_marks(agent: Agent, outcome: Outcome) -> bool:
    """On a scale that starts above 0, such as one of stars, only the sender can say what is bad."""
    scores = _table(agent, outcome.unit).filter(name=outcome.name)
    return not scores.filter(value__lte=0).exists() and scores.filter(is_bad=True).exists()


def _table(agent: Agent, unit: UnitName) -> QuerySet[Any]:
    return Score.objects.filter(agent=agent.pk) if unit == "turn" else RoomScore.objects.filter(agent=agent.pk)


def _rated(turns: QuerySet[Turn]) -> list[Judged]:
    newest = list(newest_first(turns, TURN_ORDER).values_list("pk", "timestamp")[:NEWEST_TURNS])
    within = turns.filter(timestamp__gte=newest[-1][1]) if newest else turns.none()
    bad = {key for _, key in rated(within, "bad", NEWEST_TURNS)}
    return [Judged(key, key in bad) for key, _ in newest]
