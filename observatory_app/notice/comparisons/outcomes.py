"""The ratings and scores of a side. While they are few, all are read, since a sample of turns would miss them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from django.db.models import F, OuterRef, QuerySet, Subquery

from observatory_app.models import Agent, Rating, RoomScore, Score, Turn
from observatory_app.notice.comparisons.sides import Row, Side
from observatory_app.storage.paging import TURN_ORDER, newest_first

FEW = 5_000


class ScoreName(NamedTuple):
    name: str
    # This is "turn" or "room".
    unit: str


class Given(NamedTuple):
    # A room's score goes with its last turn, so a conversation that spans both sides counts for one.
    turn: int
    name: str
    value: float
    is_bad: bool


class Scored(NamedTuple):
    row: Row
    value: float
    is_bad: bool


class Outcomes:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def judged(self, side: Side) -> list[Row] | None:
        """Returns all the side's turns that were rated or scored, or None if the sample must stand for them."""
        if side.is_whole or self._turn_scores is None or self._rated is None:
            return None
        return side.among({*self._rated, *(each.turn for each in self._turn_scores)})

    def scores(self, side: Side) -> dict[ScoreName, list[Scored]]:
        """Returns one value for each turn or room. Several authors' values are averaged."""
        scores = defaultdict(list)
        for unit, (given, rows) in {"turn": self._of_turns(side), "room": self._of_rooms(side)}.items():
            by_key, values = {row.pk: row for row in rows}, defaultdict(list)
            for each in given:
                if each.turn in by_key:
                    values[each.name, each.turn].append(each)
            for (name, turn), its in values.items():
                mean, is_bad = fmean(each.value for each in its), any(each.is_bad for each in its)
                scores[ScoreName(name, unit)].append(Scored(by_key[turn], mean, is_bad))
        return scores

    def _of_turns(self, side: Side) -> tuple[list[Given], list[Row]]:
        if (given := self._turn_scores) is not None:
            return given, side.among({each.turn for each in given})
        sampled = Score.objects.filter(turn__in=[row.pk for row in side.rows if row.is_judged])
        return _given(sampled.values_list("turn", "name", "value", "is_bad")), side.rows

    def _of_rooms(self, side: Side) -> tuple[list[Given], list[Row]]:
        if (given := self._room_scores) is not None:
            return given, side.among({each.turn for each in given})
        rooms = Turn.objects.filter(pk__in=[row.pk for row in side.rows]).values("room_id")
        return _given(self._with_last_turns(RoomScore.objects.filter(room_id__in=rooms))), side.rows

    @cached_property
    def _turn_scores(self) -> list[Given] | None:
        scores = Score.objects.filter(agent=self._agent).order_by()
        return _given(scores.values_list("turn", "name", "value", "is_bad")) if _are_few(scores) else None

    @cached_property
    def _room_scores(self) -> list[Given] | None:
        scores = RoomScore.objects.filter(agent=self._agent).order_by()
        return _given(self._with_last_turns(scores)) if _are_few(scores) else None

    @cached_property
    def _rated(self) -> Collection[int] | None:
        # Adding 0 keeps SQLite from walking all the agent's turns to find the few with a rating.
        ratings = Rating.objects.alias(owner=F("turn__agent") + 0).filter(owner=self._agent.pk)
        keys = list(ratings.values_list("turn", flat=True)[: FEW + 1])
        return keys if len(keys) <= FEW else None

    def _with_last_turns(self, scores: QuerySet[RoomScore]) -> Iterable[tuple[int, str, float, bool]]:
        turns = newest_first(Turn.objects.filter(agent=self._agent, room_id=OuterRef("room_id")), TURN_ORDER)
        return (
            scores.filter(agent=self._agent)
            .annotate(last=Subquery(turns.values("pk")[:1]))
            .values_list("last", "name", "value", "is_bad")
        )


def _are_few(scores: QuerySet[Score] | QuerySet[RoomScore]) -> bool:
    return scores.values("pk")[: FEW + 1].count() <= FEW


def _given(rows: Iterable[tuple[int | None, str, float, bool]]) -> list[Given]:
    """A score that still waits for its turn or room is left out."""
    return [Given(turn, name, value, is_bad) for turn, name, value, is_bad in rows if turn]
