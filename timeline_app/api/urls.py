"""The routes under /api/agents/:agentId that concern a user or a room."""

from django.urls import URLPattern, URLResolver, include, path

from observatory_app.api.pagination import KeysetPagination
from timeline_app.api.erasure import EntityViewSet
from timeline_app.api.rooms import RoomViewSet
from timeline_app.api.timelines import RecentPagination, TimelineViewSet

_timeline = [
    # A user's own id may hold slashes, so the longer routes come first.
    path("entity/<path:entityId>/stats", TimelineViewSet.as_view({"get": "stats"})),
    path("entity/<path:entityId>/context", TimelineViewSet.as_view({"get": "context"})),
    path("entity/<path:entityId>", TimelineViewSet.as_view({"get": "entity"}, pagination_class=KeysetPagination)),
    path("recent", TimelineViewSet.as_view({"get": "recent"}, pagination_class=RecentPagination)),
]


urlpatterns: list[URLPattern | URLResolver] = [
    path("rooms", RoomViewSet.as_view({"get": "page"})),
    path("entities/<path:entityId>", EntityViewSet.as_view({"delete": "erase"})),
    path("plugins/timeline/timeline/", include(_timeline)),
]
