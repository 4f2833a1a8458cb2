"""The routes that trace a reply to its lines, and a line to the turns that got it."""

import threading

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import Throttled
from rest_framework.request import Request
from rest_framework.response import Response

from observatory_app.access.permissions import READ
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError, success
from observatory_app.api.pagination import KeysetPagination
from observatory_app.api.schema import METADATA, enveloped
from observatory_app.explain.meaning.keeping import STATE, cannot_read
from observatory_app.explain.meaning.model import chosen_name
from observatory_app.explain.meaning.tasks import ask_to_read, wait_until_read
from observatory_app.explain.sources.prompts import read_for_tracing
from observatory_app.explain.sources.ranges import BadRange, parse_range
from observatory_app.explain.sources.reach import checked_text, read_part
from observatory_app.explain.sources.shapes import ReachData, Sources, present_reach, present_sources
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.models import Turn
from observatory_app.storage.reads import with_prompts
from observatory_app.text import limits

_SECONDS_PER_REQUEST = 5
# The first reading may wait for the model to be downloaded.
_MOST_SECONDS_WAITED = 300
_waiting = threading.BoundedSemaphore(limits.WAITS_AT_ONCE)


@extend_schema(tags=["sources"])
class SourceViewSet(AgentViewSet):
    access = {"sources": READ, "reach": READ}
    queryset = Turn.objects.none()

    @extend_schema(
        operation_id="getSources",
        parameters=[
            OpenApiParameter("start", int, description="With end: trace this range of the reply, in code points"),
            OpenApiParameter("end", int, description="The first code point after the range"),
            OpenApiParameter(
                "wait",
                bool,
                description="Wait up to five minutes for the model that reads for meaning. Six requests may wait",
            ),
        ],
        responses=enveloped(Sources),
    )
    def sources(self, request: Request, **_: str) -> Response:
        """Give each sentence of the reply, and each value in its tool calls, a verdict, its lines and its origin."""
        turn = self.find_turn(with_prompts(Turn.objects.select_related("agent")), self.path_id("interactionId"))
        try:
            span = parse_range(request.query_params, turn.response_text)
        except BadRange as error:
            raise ApiError.invalid(*error.args) from None
        must_wait = self.query_flag("wait")
        if ask_to_read(turn) and must_wait:
            _wait_for(turn)
        sources = present_sources(Tracer(read_for_tracing(turn)), span)
        if STATE.problem:
            sources["checkerProblem"] = cannot_read(chosen_name(), STATE.problem)
        return success(sources)

    @extend_schema(
        operation_id="getReach",
        parameters=[
            OpenApiParameter("text", required=True, description="A line of a prompt, or a piece of one"),
            OpenApiParameter("cursor", description="The nextCursor of the last answer"),
            METADATA,
        ],
        responses=enveloped(ReachData),
    )
    def reach(self, request: Request, **_: str) -> Response:
        """Count the turns whose prompts held a text, the replies that passed it on and the turns that acted on it.

        With a `nextCursor`, the counts are of the part that was read.
        """
        try:
            text = checked_text(request.query_params.get("text", ""))
        except ValueError as error:
            raise ApiError.invalid("text", str(error)) from None
        after = KeysetPagination().position(request)
        part = read_part(self.agent, text, after=after, seconds=_SECONDS_PER_REQUEST, metadata=self.query_metadata())
        return success(present_reach(part))


def _wait_for(turn: Turn) -> None:
    """Each request that waits holds a thread, which recording needs too."""
    if not _waiting.acquire(blocking=False):
        raise Throttled(1, f"{limits.WAITS_AT_ONCE} requests are waiting for the model already.")
    try:
        wait_until_read(turn, _MOST_SECONDS_WAITED)
    finally:
        _waiting.release()
