from django.urls import include, path

from observatory_app.api.pagination import KeysetPagination
from observatory_site.api.erasure import EntityViewSet
from observatory_site.api.export import ExportViewSet
from observatory_site.api.turns import TurnViewSet

urlpatterns = [
    path("turns", TurnViewSet.as_view({"get": "list", "post": "create"}, pagination_class=KeysetPagination)),
    path("turns/<interactionId>", TurnViewSet.as_view({"get": "retrieve"}), name="api-turn"),
    path("turns/<interactionId>/diff", TurnViewSet.as_view({"get": "diff"})),
    path("export", ExportViewSet.as_view({"get": "export"})),
    path("entities/<entityId>", EntityViewSet.as_view({"delete": "erase"})),
    path("plugins/observatory/", include("observatory_app.api.urls")),
    path("plugins/timeline/timeline/", include("timeline_app.api")),
]
