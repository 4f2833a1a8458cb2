"""The routes that estimate, start, read and cancel a replay."""

from typing import Any

from django.http import QueryDict
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from pydantic import ConfigDict, Field
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from observatory_app.access.permissions import MEASURE, READ
from observatory_app.api import examples
from observatory_app.api.access import actor_of
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError, success
from observatory_app.api.schema import Failure, enveloped
from observatory_app.explain.search.fields import filter_name, takes_several
from observatory_app.explain.search.filters import TurnFilterSet
from observatory_app.models import Replay, Turn
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.replay.estimates import ReplayEstimate, present_estimate
from observatory_app.prove.replay.lifetime import replays_of
from observatory_app.prove.replay.plans import DEFAULT_TURNS, Plan, plan_replay
from observatory_app.prove.replay.replays import cancel_replay, start_replay
from observatory_app.prove.replay.shapes import ReplayData, present_replay
from observatory_app.prove.replay.trials import Trial
from observatory_app.text import limits
from observatory_app.turns.wire import Refusal


class ReplayRequest(Trial):
    """Any filter of GET /turns may stand beside these fields, or in the query.

    With `pinned`, each turn has its pin's checks too, and the default `limit` is the highest.
    """

    model_config = ConfigDict(defer_build=True, extra="allow")

    limit: int = Field(DEFAULT_TURNS, ge=1, le=limits.REPLAY_TURNS)


class ReplayState(TypedDict):
    id: str
    state: str


@extend_schema(tags=["replay"])
class ReplayViewSet(AgentViewSet):
    access = {"retrieve": READ, "create": MEASURE, "estimate": MEASURE, "cancel": MEASURE}
    queryset = Turn.objects.none()
    filterset_class = TurnFilterSet

    @extend_schema(
        operation_id="startReplay",
        request=ReplayRequest,
        filters=True,
        parameters=[OpenApiParameter("limit", int, description="As in the body")],
        examples=[examples.REPLAY],
        responses={
            202: enveloped(ReplayData),
            409: OpenApiResponse(Failure, "No model is set up, or no turn matches"),
        },
    )
    def create(self, request: Request, **_: str) -> Response:
        """Run the newest matching turns again after an edit. This sends their prompts to the model."""
        try:
            replay = start_replay(self._plan(request), actor=actor_of(request))
        except ModelError as error:
            raise ApiError(error.code, error.message, status=409) from None
        # A key that may only measure must not read recorded text, and a quick server may already have written some.
        return success(present_replay(replay) | {"turns": []}, status=202)

    @extend_schema(
        operation_id="estimateReplay",
        request=ReplayRequest,
        filters=True,
        parameters=[OpenApiParameter("limit", int, description="As in the body")],
        examples=[examples.REPLAY],
        responses={200: enveloped(ReplayEstimate), 409: OpenApiResponse(Failure, "No model is set up")},
    )
    def estimate(self, request: Request, **_: str) -> Response:
        """Say what the same request to POST /replays would send, where to and at what cost. Nothing is sent."""
        try:
            return success(present_estimate(self._plan(request)))
        except ModelError as error:
            raise ApiError(error.code, error.message, status=409) from None

    @extend_schema(operation_id="getReplay", responses=enveloped(ReplayData))
    def retrieve(self, request: Request, **_: str) -> Response:
        """Get the replay's progress, and the turns that have finished: failed ones first, and then changed ones."""
        return success(present_replay(self._replay()))

    @extend_schema(operation_id="cancelReplay", responses={200: enveloped(ReplayState)})
    def cancel(self, request: Request, **_: str) -> Response:
        """Stop the replay. The turns that have finished are kept."""
        cancel_replay(self._replay())
        replay = self._replay()
        return success({"id": str(replay.pk), "state": replay.state})

    def _plan(self, request: Request) -> Plan:
        if not isinstance(request.data, dict):
            raise ApiError("INVALID_BODY", "The body must be empty or a JSON object.")
        asked = _filters(request.query_params, request.data)
        turns = Turn.objects.filter(agent__uuid=self.agent_id)
        filterset = TurnFilterSet(asked, turns)
        try:
            trial = Trial.parse({name: request.data[name] for name in Trial.model_fields if name in request.data})
            filters = filterset.checked()
            return plan_replay(self.agent, trial, filterset.qs, filters, limit=asked.get("limit"))
        except Refusal as refusal:
            raise ApiError.invalid(refusal.field, refusal.message) from None

    def _replay(self) -> Replay:
        replay_id = self.path_id("replayId")
        if replay := replays_of(self.agent).filter(pk=replay_id).first() if self.agent.pk else None:
            return replay
        raise ApiError("NOT_FOUND", "This agent has no such replay. One goes when all its turns have.", status=404)


def _filters(query: QueryDict, body: dict[str, Any]) -> QueryDict:
    """A name that is not known is refused, because ignoring a mistyped filter would send the wrong prompts."""
    asked = query.copy()
    for name in body.keys() - Trial.model_fields.keys():
        value = body[name]
        if name == "metadata" and isinstance(value, dict):
            value = [f"{key}={each}" for key, each in value.items()]
        values = value if isinstance(value, list) else [value]
        if any(isinstance(each, dict | list) for each in values) and name in TurnFilterSet.base_filters:
            raise ApiError.invalid(name, "must be a text or a number")
        given = [*query.getlist(name), *(str(each) for each in values if each is not None)]
        known = TurnFilterSet.base_filters.get(filter_name(name))
        if not known and name != "limit":
            raise ApiError("INVALID_BODY", f"{name[:100]} is neither a filter of GET /turns nor a field of the body.")
        if len(set(given)) > 1 and not (known and takes_several(known)):
            raise ApiError.invalid(name, "must be given only once")
        asked.setlist(name, given)
    return asked
