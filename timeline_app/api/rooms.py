"""The route that lists conversations with their outcomes."""

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from observatory_app.access.permissions import READ
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError
from observatory_app.api.pagination import KeysetPagination
from observatory_app.api.schema import METADATA, enveloped
from observatory_app.explain.search.fields import checked_score
from observatory_app.turns.serializers import present_room_score
from observatory_app.turns.shapes import RoomScoreData
from timeline_app.activity import activities_of
from timeline_app.models import Activity
from timeline_app.rooms import beside_scores, with_score


class RoomData(TypedDict):
    roomId: str
    roomName: str | None
    turns: int
    lastSeen: int
    scores: list[RoomScoreData]


class RoomList(TypedDict):
    count: int
    rooms: list[RoomData]
    nextCursor: str | None


class RoomPagination(KeysetPagination):
    items_name = "rooms"
    order = ("last_seen", "pk")


@extend_schema(tags=["timeline"])
class RoomViewSet(AgentViewSet):
    access = {"page": READ}
    pagination_class = RoomPagination

    @extend_schema(
        operation_id="listRooms",
        parameters=[
            OpenApiParameter("score", description="A score's NAME, or NAME=VALUE, NAME<NUMBER or NAME>NUMBER"),
            METADATA,
        ],
        responses=enveloped(RoomList),
    )
    def page(self, request: Request, **_: str) -> Response:
        """List rooms with their scores, the last active first."""
        rooms, pages = activities_of(self.agent, Activity.Kind.ROOM, self.query_metadata()), RoomPagination()
        if condition := request.query_params.get("score"):
            try:
                rooms = with_score(rooms, checked_score(condition))
            except ValueError as error:
                raise ApiError.invalid("score", str(error)) from None
        listed: list[RoomData] = [
            {
                "roomId": room.key,
                "roomName": room.name or None,
                "turns": room.matched,
                "lastSeen": room.last_seen,
                "scores": [present_room_score(score) for score in scores],
            }
            for room, scores in beside_scores(self.agent, pages.paginate_queryset(rooms, request))
        ]
        return pages.get_paginated_response(listed)
