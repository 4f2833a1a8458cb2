"""The routes under /plugins/observatory, which offer ObservatoryService over HTTP."""

from functools import cached_property
from typing import Any, NotRequired, cast

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from observatory_app.access.permissions import CLEAR, READ, WRITE
from observatory_app.api import examples
from observatory_app.api.access import actor_of
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError, success
from observatory_app.api.pagination import KeysetPagination
from observatory_app.api.schema import METADATA, enveloped, id_parameter
from observatory_app.explain.search.filters import EntryFilterSet, ScopeFilterSet
from observatory_app.explain.sources.samples import Scope
from observatory_app.explain.sources.shares import source_shares
from observatory_app.models import ProviderEntry
from observatory_app.models.entries import ENTRY_ORDER
from observatory_app.notice.providers import SourcedReport, provider_report, with_sources
from observatory_app.service import ObservatoryService
from observatory_app.storage.periods import totals_between
from observatory_app.storage.reads import read_entries
from observatory_app.turns.shapes import EntryData, Summary, TurnProblem
from observatory_app.turns.wire import LoneEntryIn, Refusal


class EntryList(TypedDict):
    count: int
    entries: list[EntryData]
    nextCursor: str | None


class RecordedEntry(EntryData):
    warnings: NotRequired[list[TurnProblem]]


class Cleared(TypedDict):
    deleted: int


class Report(TypedDict):
    text: str


class EntryPagination(KeysetPagination):
    order = ENTRY_ORDER


@extend_schema(tags=["observatory"])
class ServiceViewSet(AgentViewSet):
    queryset = ProviderEntry.objects.none()

    @cached_property
    def service(self) -> ObservatoryService:
        return ObservatoryService(self.agent_id)


class EntryViewSet(ServiceViewSet):
    access = {"page": READ, "create": WRITE, "clear": CLEAR}
    filterset_class = EntryFilterSet
    pagination_class = EntryPagination

    @extend_schema(operation_id="getEntries", filters=True, responses=enveloped(EntryList))
    def page(self, request: Request, **_: str) -> Response:
        """List the provider entries in the rolling window, newest first."""
        pages = EntryPagination()
        rows = pages.paginate_queryset(self.filter_queryset(self.service.entry_rows()), request)
        return pages.get_paginated_response([*read_entries(rows).values()])

    @extend_schema(
        operation_id="recordProviderOutput",
        request=LoneEntryIn,
        responses={201: enveloped(RecordedEntry)},
        examples=[examples.ENTRY],
    )
    def create(self, request: Request, **_: str) -> Response:
        """Add one entry to its turn. Sending the same provider and output again does not add a second entry."""
        warnings = []

        def warn(field: str, message: str) -> None:
            warnings.append({"index": 0, "field": field.removeprefix("providerEntries[0]."), "message": message})

        try:
            entry = self.service.record_provider_output(cast(Any, request.data), warn=warn)
        except Refusal as refusal:
            raise ApiError("INVALID_ENTRY", str(refusal)) from None
        return success({**entry, "warnings": warnings} if warnings else entry, status=201)

    @extend_schema(operation_id="clear", responses={200: enveloped(Cleared)})
    def clear(self, request: Request, **_: str) -> Response:
        """Empty the rolling window. Turns stay, with an outline of each entry."""
        return success({"deleted": self.service.clear(actor=actor_of(request))})


class OverviewViewSet(ServiceViewSet):
    access = {"latest": READ, "summary": READ, "report": READ, "providers": READ}
    filterset_class = None

    @extend_schema(operation_id="getProviders", filters=True, responses=enveloped(SourcedReport))
    def providers(self, request: Request, **_: str) -> Response:
        """List each provider's prompt tokens, runs, time, errors and unused output, most expensive first.

        The figures cover all stored turns in the period, not only the rolling window. `sourceShare` is from a
        sample of `sampledTurns` replies, which is traced in the background once it has been asked for.
        """
        asked = ScopeFilterSet(request.query_params, self.queryset).checked()
        scope = Scope(asked["since"], asked["until"], asked["metadata"] or ())
        report = provider_report(totals_between(self.agent, scope.since, scope.until, metadata=scope.metadata))
        return success(with_sources(report, source_shares(self.agent, scope)))

    @extend_schema(operation_id="getLatestEntry", responses=enveloped(EntryData))
    def latest(self, request: Request, name: str, **_: str) -> Response:
        """Get a provider's newest entry."""
        entry = self.service.get_latest_entry(name)
        if entry is None:
            raise ApiError("NOT_FOUND", f"No entry of the provider {name!r} is kept.", status=404)
        return success(entry)

    @extend_schema(operation_id="getSummary", parameters=[METADATA], responses=enveloped(Summary))
    def summary(self, request: Request, **_: str) -> Response:
        """Get totals over the entries in the rolling window."""
        return success(self.service.get_summary(metadata=self.query_metadata()))

    @extend_schema(
        operation_id="getReport",
        parameters=[
            id_parameter("interactionId", "Report on this turn"),
            id_parameter("roomId", "With entityId: that user's latest finished turn in this room"),
            id_parameter("entityId", "See roomId"),
        ],
        responses=enveloped(Report),
    )
    def report(self, request: Request, **_: str) -> Response:
        """Get the answer to "What's influencing you?", in a form that is safe to say in public."""
        turn, room, user = map(self.query_id, ("interactionId", "roomId", "entityId"))
        try:
            return success({"text": self.service.get_report(interaction_id=turn, room_id=room, entity_id=user)})
        except ValueError as error:
            raise ApiError("MISSING_PARAMETER", str(error)) from None
