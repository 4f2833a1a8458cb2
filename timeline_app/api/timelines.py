"""The routes under /plugins/timeline/timeline."""

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from observatory_app.access.permissions import READ
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError, success
from observatory_app.api.pagination import KeysetPagination
from observatory_app.api.schema import METADATA, enveloped, id_parameter
from timeline_app.context import timeline_context
from timeline_app.service import present_timeline_entry, stats_of, timeline_rows
from timeline_app.shapes import TimelineContext, TimelineEntryData, TimelineStats


class RecentTimeline(TypedDict):
    count: int
    entries: list[TimelineEntryData]
    nextCursor: str | None


class UserTimeline(RecentTimeline):
    entityId: str


class UserStats(TypedDict):
    entityId: str
    stats: TimelineStats


class RecentPagination(KeysetPagination):
    default_limit = 20
    max_limit = 100


@extend_schema(tags=["timeline"])
class TimelineViewSet(AgentViewSet):
    access = {"entity": READ, "stats": READ, "recent": READ, "context": READ}

    @extend_schema(operation_id="getTimeline", parameters=[METADATA], responses=enveloped(UserTimeline))
    def entity(self, request: Request, **_: str) -> Response:
        """List one user's timeline entries, newest first."""
        entity_id, pages = self.path_id("entityId"), KeysetPagination()
        rows = pages.paginate_queryset(timeline_rows(self.agent, entity_id, metadata=self.query_metadata()), request)
        entries = [present_timeline_entry(row, self.agent) for row in rows]
        return pages.get_paginated_response(entries, entityId=str(entity_id))

    @extend_schema(operation_id="getRecentTimeline", parameters=[METADATA], responses=enveloped(RecentTimeline))
    def recent(self, request: Request, **_: str) -> Response:
        """List the newest timeline entries of all users."""
        pages = RecentPagination()
        rows = pages.paginate_queryset(timeline_rows(self.agent, metadata=self.query_metadata()), request)
        return pages.get_paginated_response([present_timeline_entry(row, self.agent) for row in rows])

    @extend_schema(operation_id="getTimelineStats", parameters=[METADATA], responses=enveloped(UserStats))
    def stats(self, request: Request, **_: str) -> Response:
        """Get one user's totals, with the ten commonest actions and requested providers."""
        entity_id = self.path_id("entityId")
        stats = stats_of(self.agent, entity_id, metadata=self.query_metadata())
        return success({"entityId": str(entity_id), "stats": stats})

    @extend_schema(
        operation_id="getTimelineContext",
        parameters=[
            id_parameter("roomId", "Use nothing from any other room"),
            OpenApiParameter("allRooms", bool, description="Instead of roomId: use every room"),
        ],
        responses=enveloped(TimelineContext),
    )
    def context(self, request: Request, **_: str) -> Response:
        """Get the USER_TIMELINE provider's output: the last ten answered turns with their thinking, and the stats."""
        entity_id, room_id = self.path_id("entityId"), self.query_id("roomId")
        all_rooms = self.query_flag("allRooms")
        if not room_id and not all_rooms:
            raise ApiError("MISSING_PARAMETER", "Give roomId, or allRooms=true to use the user's other rooms too.")
        return success(timeline_context(self.agent, entity_id, room_id=None if all_rooms else room_id))
