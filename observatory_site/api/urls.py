from django.urls import include, path

from observatory_app.api.pagination import KeysetPagination
from observatory_site.api.turns import TurnViewSet

urlpatterns = [
    path("turns", TurnViewSet.as_view({"get": "list", "post": "create"}, pagination_class=KeysetPagination)),
    path("turns/<interactionId>", TurnViewSet.as_view({"get": "retrieve"})),
    path("plugins/observatory/", include("observatory_app.api.urls")),
    path("plugins/timeline/timeline/", include("timeline_app.api")),
]
