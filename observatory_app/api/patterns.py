"""The route that ranks what failures have in common."""

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from observatory_app.access.permissions import READ
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError, success
from observatory_app.api.schema import enveloped
from observatory_app.explain.search.fields import ScoreFilter
from observatory_app.explain.search.filters import QueryFilterSet, Turns
from observatory_app.models import Turn
from observatory_app.notice.findings.patterns.outcomes import UNITS, choose_outcome, scored_outcomes
from observatory_app.notice.findings.patterns.samples import read_sample
from observatory_app.notice.findings.patterns.shapes import PatternList, present_patterns
from observatory_app.storage.periods import is_choosy


class PatternFilterSet(QueryFilterSet):
    score = ScoreFilter(
        method="left_to_the_outcome",
        label="The outcome: a score's NAME, for which false or up to 0 is bad, or the bad values, as in NAME<0.5",
    )

    def left_to_the_outcome(self, turns: Turns, name: str, value: object) -> Turns:
        return turns


@extend_schema(tags=["findings"])
class PatternViewSet(AgentViewSet):
    access = {"patterns": READ}
    queryset = Turn.objects.none()
    filterset_class = PatternFilterSet

    @extend_schema(
        operation_id="getPatterns",
        filters=True,
        parameters=[OpenApiParameter("unit", enum=UNITS, description="By default, whichever has the score")],
        responses=enveloped(PatternList),
    )
    def patterns(self, request: Request, **_: str) -> Response:
        """Rank what sets bad turns or rooms apart, in a sample. Without `score`, the outcome is bad ratings."""
        filterset = PatternFilterSet(request.query_params, self.agent.turn_set.all())
        score, asked = filterset.checked()["score"] or "", request.query_params.get("unit")
        unit = next((each for each in UNITS if each == asked), None)
        if asked and not unit:
            raise ApiError.invalid("unit", f"must be one of: {', '.join(UNITS)}")
        metadata = self.query_metadata()
        filterset.may_lead = is_choosy(self.agent, metadata)
        outcome = choose_outcome(self.agent, filterset.qs, score, unit)
        return success(
            present_patterns(read_sample(self.agent, filterset.qs, outcome, metadata), scored_outcomes(self.agent))
        )
