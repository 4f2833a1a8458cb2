"""The route that adds up tokens, cost and time."""

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from observatory_app.access.permissions import READ
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError, success
from observatory_app.api.schema import enveloped
from observatory_app.explain.search.filters import QueryFilterSet
from observatory_app.explain.sources.samples import Scope
from observatory_app.models import Turn
from observatory_app.notice.usage import Usage, UsageRow
from observatory_app.text import times

_GROUPS = ("day", "model", "user")


class UsageRowData(TypedDict):
    key: str | None
    name: str | None
    turns: int
    inputTokens: int
    cachedTokens: int
    outputTokens: int
    costUsd: float | None
    estimatedCalls: int
    unpricedCalls: int
    p50Ms: float | None
    p95Ms: float | None


class UsageData(TypedDict):
    rows: list[UsageRowData]


@extend_schema(tags=["turns"])
class UsageViewSet(AgentViewSet):
    access = {"usage": READ}
    queryset = Turn.objects.none()
    filterset_class = QueryFilterSet

    @extend_schema(
        operation_id="getUsage",
        filters=True,
        parameters=[
            OpenApiParameter("by", enum=_GROUPS, description="By day if it is absent"),
            OpenApiParameter("zone", description="The time zone of the days, such as Europe/Berlin; UTC by default"),
        ],
        responses=enveloped(UsageData),
    )
    def usage(self, request: Request, **_: str) -> Response:
        """Add up tokens and cost by day, oldest first, or by model or user, most expensive first."""
        filterset = QueryFilterSet(request.query_params, self.agent.turn_set.all())
        filters = filterset.checked()
        since, until, metadata = filters.pop("since"), filters.pop("until"), filters.pop("metadata") or ()
        by, zone = request.query_params.get("by") or "day", times.zone_named(request.query_params.get("zone") or "UTC")
        if by not in _GROUPS:
            raise ApiError.invalid("by", f"must be one of: {', '.join(_GROUPS)}")
        if zone is None:
            raise ApiError.invalid("zone", "must be a time zone, such as Europe/Berlin")
        usage = Usage(self.agent, Scope(since, until, metadata, filterset.qs if any(filters.values()) else None))
        rows = list(usage.by_day(zone))[::-1] if by == "day" else usage.by_model() if by == "model" else usage.by_user()
        return success({"rows": [_present(row) for row in rows]})


def _present(row: UsageRow) -> UsageRowData:
    return {
        "key": row.key or None,
        "name": row.name or None,
        "turns": row.counts.turns,
        "inputTokens": row.counts.prompt_tokens,
        "cachedTokens": row.counts.cached_tokens,
        "outputTokens": row.counts.output_tokens,
        "costUsd": row.counts.cost_usd,
        "estimatedCalls": row.counts.estimated_calls,
        "unpricedCalls": row.counts.unpriced_calls,
        "p50Ms": row.took.p50,
        "p95Ms": row.took.p95,
    }
