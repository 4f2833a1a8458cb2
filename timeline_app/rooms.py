"""Lists rooms with their scores, for the API and the Rooms page."""

from collections.abc import Sequence
from typing import TypeVar
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from observatory_app.explain.search.fields import score_lookups
from observatory_app.models import Agent, RoomScore
from observatory_app.models.turns import as_id
from observatory_app.storage.reads import scores_of_rooms
from timeline_app.models import Activity

Room = TypeVar("Room", bound=Activity)


def with_score(rooms: QuerySet[Room], condition: str) -> QuerySet[Room]:
    scores = RoomScore.objects.filter(agent=OuterRef("agent"), room_id=as_id(OuterRef("key")))
    return rooms.filter(Exists(scores.filter(**score_lookups(condition))))


def beside_scores(agent: Agent, rooms: Sequence[Room]) -> list[tuple[Room, list[RoomScore]]]:
    scores = scores_of_rooms([agent.pk], [UUID(room.key) for room in rooms])
    return [(room, scores[agent.pk, UUID(room.key)]) for room in rooms]
