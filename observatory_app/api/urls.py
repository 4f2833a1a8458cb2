from django.urls import path

from observatory_app.api.filters import PeriodFilterSet
from observatory_app.api.views import EntryViewSet, OverviewViewSet

urlpatterns = [
    path("entries", EntryViewSet.as_view({"get": "list", "post": "create", "delete": "clear"})),
    path("providers", OverviewViewSet.as_view({"get": "providers"}, filterset_class=PeriodFilterSet)),
    path("providers/<path:name>/latest", OverviewViewSet.as_view({"get": "latest"})),
    path("summary", OverviewViewSet.as_view({"get": "summary"})),
    path("report", OverviewViewSet.as_view({"get": "report"})),
]
