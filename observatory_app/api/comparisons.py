"""The route that compares two groups of turns."""

from typing import Literal

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from observatory_app.access.permissions import READ
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError, success
from observatory_app.api.schema import METADATA, enveloped
from observatory_app.explain.search.filters import ScopeFilterSet
from observatory_app.explain.sources.samples import Scope
from observatory_app.models import Turn
from observatory_app.models.turns import RELEASE
from observatory_app.notice.comparisons.choices import values_in
from observatory_app.notice.comparisons.comparison import Comparison
from observatory_app.notice.comparisons.estimates import Estimate
from observatory_app.notice.comparisons.figures import Figure, Measured
from observatory_app.notice.comparisons.sides import BY_ENVIRONMENT, Side, checked_by
from observatory_app.text.json_text import storable


class SideData(TypedDict):
    value: str
    turns: int
    failed: int
    bad: int
    costUsd: float | None
    unpricedCalls: int
    estimatedCalls: int
    promptTokens: int
    sampledTurns: int
    exact: bool


class EstimateData(TypedDict):
    value: float
    count: int
    interval: list[float] | None


class FigureData(TypedDict):
    kind: str
    name: str | None
    unit: str
    a: EstimateData | None
    b: EstimateData | None
    differs: bool
    doubt: str | None


class ChangeData(TypedDict):
    providerName: str | None
    text: str
    change: Literal["added", "removed"]


class ComparisonData(TypedDict):
    summary: str
    tooLittle: bool
    a: SideData
    b: SideData
    figures: list[FigureData]
    changes: list[ChangeData]


class ReleaseList(TypedDict):
    releases: list[str]


@extend_schema(tags=["turns"])
class ComparisonViewSet(AgentViewSet):
    access = {"compare": READ, "releases": READ}
    queryset = Turn.objects.none()
    filterset_class = ScopeFilterSet

    @extend_schema(
        operation_id="compare",
        filters=True,
        parameters=[
            OpenApiParameter("by", required=True, description="model, room or metadata.KEY, such as metadata.release"),
            OpenApiParameter("a", required=True, description="The value of the first side, such as the old release"),
            OpenApiParameter("b", required=True, description="The value of the second side"),
        ],
        responses=enveloped(ComparisonData),
    )
    def compare(self, request: Request, **_: str) -> Response:
        """Compare the turns of two releases, models, rooms or values of any metadata key."""
        asked = ScopeFilterSet(request.query_params, self.queryset).checked()
        scope = Scope(asked["since"], asked["until"], asked["metadata"] or ())
        a, b = self._side(scope, "a"), self._side(scope, "b")
        if a.value == b.value:
            raise ApiError.invalid("b", "must be another value than a")
        found = Comparison(a, b)
        data: ComparisonData = {
            "summary": found.sentence(a.name, b.name),
            "tooLittle": found.is_too_little,
            "a": _present_side(found.a),
            "b": _present_side(found.b),
            "figures": [_present_figure(each) for each in found.figures],
            "changes": [
                {"providerName": name or None, "text": text, "change": "added" if is_added else "removed"}
                for name, text, is_added in found.lines
            ],
        }
        return success(data)

    @extend_schema(operation_id="listReleases", parameters=[METADATA], responses=enveloped(ReleaseList))
    def releases(self, request: Request, **_: str) -> Response:
        """List the last 200 values of metadata.release, the newest first."""
        return success({"releases": values_in(self.agent, Scope(None, None, self.query_metadata()), RELEASE)})

    def _side(self, scope: Scope, name: str) -> Side:
        by, value = (storable(self.request.query_params.get(each, "")) for each in ("by", name))
        try:
            checked_by(by)
        except ValueError as error:
            raise ApiError.invalid("by", str(error)) from None
        if not (value or (by == BY_ENVIRONMENT and name in self.request.query_params)):
            raise ApiError("MISSING_PARAMETER", f"Give {name}, one of the two values of {by} to compare.")
        try:
            return Side(self.agent, scope, by, value)
        except ValueError as error:
            raise ApiError.invalid(name, str(error)) from None


def _present_side(measured: Measured) -> SideData:
    side = measured.side
    return {
        "value": side.value,
        "turns": side.turns,
        "failed": side.failed,
        "bad": measured.bad,
        "costUsd": side.usage.cost_usd,
        "unpricedCalls": side.usage.unpriced_calls,
        "estimatedCalls": side.usage.estimated_calls,
        "promptTokens": side.usage.prompt_tokens,
        "sampledTurns": len(side.rows),
        "exact": measured.is_exact,
    }


def _present_figure(figure: Figure) -> FigureData:
    return {
        "kind": figure.kind,
        "name": figure.name or None,
        "unit": figure.unit,
        "a": figure.a and _present_estimate(figure.a),
        "b": figure.b and _present_estimate(figure.b),
        "differs": figure.differs,
        "doubt": figure.doubt or None,
    }


def _present_estimate(estimate: Estimate) -> EstimateData:
    interval = estimate.interval
    return {"value": estimate.value, "count": estimate.units, "interval": list(interval) if interval else None}
