"""The routes under /api/agents/:agentId that concern a user."""

from django.urls import URLPattern, URLResolver, include, path

from observatory_app.api.pagination import KeysetPagination
from timeline_app.api.erasure import EntityViewSet
from timeline_app.api.timelines import RecentPagination, TimelineViewSet

_timeline = [
    path("entity/<entityId>", TimelineViewSet.as_view({"get": "entity"}, pagination_class=KeysetPagination)),
    path("entity/<entityId>/stats", TimelineViewSet.as_view({"get": "stats"})),
    path("entity/<entityId>/context", TimelineViewSet.as_view({"get": "context"})),
    path("recent", TimelineViewSet.as_view({"get": "recent"}, pagination_class=RecentPagination)),
]


urlpatterns: list[URLPattern | URLResolver] = [
    path("entities/<entityId>", EntityViewSet.as_view({"delete": "erase"})),
    path("plugins/timeline/timeline/", include(_timeline)),
]
