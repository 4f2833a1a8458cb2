"""The routes that list, read and resolve findings."""

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from observatory_app.access.permissions import READ, RESOLVE
from observatory_app.api.access import actor_of
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError, success
from observatory_app.api.pagination import KeysetPagination
from observatory_app.api.schema import METADATA, enveloped
from observatory_app.models import Finding
from observatory_app.notice.findings import records
from observatory_app.notice.findings.shapes import STATES, FindingData, Shown, findings_in, order_of, present_finding


class FindingList(TypedDict):
    count: int
    findings: list[FindingData]
    nextCursor: str | None


class Resolution(TypedDict):
    id: str
    state: str
    resolvedAt: int | None


@extend_schema(tags=["findings"])
class FindingViewSet(AgentViewSet):
    access = {"page": READ, "retrieve": READ, "resolve": RESOLVE}
    queryset = Finding.objects.none()
    pagination_class = KeysetPagination

    @extend_schema(
        operation_id="listFindings",
        parameters=[OpenApiParameter("state", enum=list(STATES), description="Open ones if it is absent"), METADATA],
        responses=enveloped(FindingList),
    )
    def page(self, request: Request, **_: str) -> Response:
        """List findings: open ones by importance, and others newest first."""
        state, pages = request.query_params.get("state") or "open", KeysetPagination()
        if state not in STATES:
            raise ApiError.invalid("state", f"must be one of: {', '.join(STATES)}")
        pages.items_name, pages.order = "findings", order_of(state)
        found = pages.paginate_queryset(findings_in(self.agent, state, self.query_metadata()), request)
        return pages.get_paginated_response([present_finding(Shown.of(each)) for each in found])

    @extend_schema(operation_id="getFinding", responses=enveloped(FindingData))
    def retrieve(self, request: Request, **_: str) -> Response:
        """Get one finding, in any state."""
        return success(present_finding(Shown.of(self._finding())))

    @extend_schema(operation_id="resolveFinding", request=None, responses={200: enveloped(Resolution)})
    def resolve(self, request: Request, **_: str) -> Response:
        """Close a finding, and those that are part of it. One that is closed already stays as it is."""
        records.resolve(self._finding(), actor_of(request))
        finding = self._finding()
        # A key that may only write must not read recorded text.
        return success({"id": str(finding.pk), "state": finding.state, "resolvedAt": finding.resolved_at})

    def _finding(self) -> Finding:
        sent = self.kwargs["findingId"]
        if not (sent.isascii() and sent.isdigit() and len(sent) < 19):
            raise ApiError.invalid("findingId", "must be the id of a finding, which is a whole number")
        if finding := findings_in(self.agent, None).filter(pk=sent).first() if self.agent.pk else None:
            return finding
        raise ApiError("NOT_FOUND", "This agent has no such finding. One goes when all its turns have.", status=404)
