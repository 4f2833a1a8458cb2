"""Lists rooms with their scores, for the API and the Rooms page."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import CharField, Exists, OuterRef, QuerySet, UUIDField, Value
from django.db.models.functions import Cast, Replace

from observatory_app.explain.search.fields import score_lookups
from observatory_app.models import Agent, RoomScore
from observatory_app.storage.reads import scores_of_rooms
from timeline_app.models import Activity


def with_score(rooms: QuerySet[Activity], condition: str) -> QuerySet[Activity]:
    # SQLite stores an id without its hyphens, and PostgreSQL reads it either way.
    room_id = Cast(Replace(OuterRef("key"), Value("-"), output_field=CharField()), UUIDField())
    scores = RoomScore.objects.filter(agent=OuterRef("agent"), room_id=room_id)
    return rooms.filter(Exists(scores.filter(**score_lookups(condition))))


def beside_scores(agent: Agent, rooms: Sequence[Activity]) -> list[tuple[Activity, list[RoomScore]]]:
    scores = scores_of_rooms([agent.pk], [UUID(room.key) for room in rooms])
    return [(room, scores[agent.pk, UUID(room.key)]) for room in rooms]
