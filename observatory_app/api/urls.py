"""The routes under /api/agents/:agentId that concern turns and entries."""

from django.urls import URLPattern, URLResolver, include, path

from observatory_app.api.comparisons import ComparisonViewSet
from observatory_app.api.entries import EntryViewSet, OverviewViewSet
from observatory_app.api.exports import ExportViewSet
from observatory_app.api.findings import FindingViewSet
from observatory_app.api.measurements import MeasurementViewSet
from observatory_app.api.pagination import KeysetPagination
from observatory_app.api.patterns import PatternViewSet
from observatory_app.api.pins import PinViewSet
from observatory_app.api.replays import ReplayViewSet
from observatory_app.api.scores import ScoreViewSet
from observatory_app.api.sources import SourceViewSet
from observatory_app.api.steps import StepViewSet
from observatory_app.api.turns import TurnViewSet
from observatory_app.api.usage import UsageViewSet
from observatory_app.explain.search.filters import ScopeFilterSet

_entries = [
    path("entries", EntryViewSet.as_view({"get": "page", "post": "create", "delete": "clear"})),
    path("providers", OverviewViewSet.as_view({"get": "providers"}, filterset_class=ScopeFilterSet)),
    path("providers/<path:name>/latest", OverviewViewSet.as_view({"get": "latest"})),
    path("summary", OverviewViewSet.as_view({"get": "summary"})),
    path("report", OverviewViewSet.as_view({"get": "report"})),
]


_measurement = MeasurementViewSet.as_view({"get": "retrieve", "post": "create", "delete": "cancel"})

urlpatterns: list[URLPattern | URLResolver] = [
    path("turns", TurnViewSet.as_view({"get": "page", "post": "create"}, pagination_class=KeysetPagination)),
    path("turns/<interactionId>", TurnViewSet.as_view({"get": "retrieve"}), name="api-turn"),
    path("turns/<interactionId>/diff", TurnViewSet.as_view({"get": "diff"})),
    path("turns/<interactionId>/measurement", _measurement),
    path("turns/<interactionId>/sources", SourceViewSet.as_view({"get": "sources"})),
    path("turns/<interactionId>/steps", StepViewSet.as_view({"get": "steps"})),
    path("turns/<interactionId>/pin", PinViewSet.as_view({"put": "pin", "delete": "unpin"})),
    path("turns/<interactionId>/scores", ScoreViewSet.as_view({"post": "create"})),
    # A room's own id may hold slashes.
    path("rooms/<path:roomId>/scores", ScoreViewSet.as_view({"post": "create_for_room"})),
    path("replays", ReplayViewSet.as_view({"post": "create"})),
    path("replays/estimate", ReplayViewSet.as_view({"post": "estimate"})),
    path("replays/<replayId>", ReplayViewSet.as_view({"get": "retrieve", "delete": "cancel"})),
    path("compare", ComparisonViewSet.as_view({"get": "compare"})),
    path("releases", ComparisonViewSet.as_view({"get": "releases"})),
    path("usage", UsageViewSet.as_view({"get": "usage"})),
    path("patterns", PatternViewSet.as_view({"get": "patterns"})),
    path("findings", FindingViewSet.as_view({"get": "page"})),
    path("findings/<findingId>", FindingViewSet.as_view({"get": "retrieve"}, pagination_class=None)),
    path("findings/<findingId>/resolve", FindingViewSet.as_view({"post": "resolve"}, pagination_class=None)),
    path("reach", SourceViewSet.as_view({"get": "reach"})),
    path("export", ExportViewSet.as_view({"get": "export"})),
    path("plugins/observatory/", include(_entries)),
]
