"""The routes by which end users' thumbs and evaluators' scores come in."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from observatory_app.access.permissions import WRITE
from observatory_app.api import examples
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError, success
from observatory_app.api.schema import enveloped
from observatory_app.models import Score
from observatory_app.record.room_scores import save_room_score
from observatory_app.record.scores import save_score
from observatory_app.turns.serializers import present_room_score, present_score
from observatory_app.turns.shapes import RoomScoreData, ScoreData
from observatory_app.turns.wire import Refusal, ScoreIn


@extend_schema(tags=["turns"])
class ScoreViewSet(AgentViewSet):
    access = {"create": WRITE, "create_for_room": WRITE}
    queryset = Score.objects.none()

    @extend_schema(
        operation_id="scoreTurn", request=ScoreIn, responses={201: enveloped(ScoreData)}, examples=[examples.SCORE]
    )
    def create(self, request: Request, **_: str) -> Response:
        """Score a turn, which need not have arrived yet. Of one name and author, the later score stands."""
        try:
            score = save_score(self.agent_id, self.path_id("interactionId"), request.data)
        except Refusal as refusal:
            raise ApiError("INVALID_SCORE", str(refusal)) from None
        return success(present_score(score), status=201)

    @extend_schema(
        operation_id="scoreRoom", request=ScoreIn, responses={201: enveloped(RoomScoreData)}, examples=[examples.SCORE]
    )
    def create_for_room(self, request: Request, **_: str) -> Response:
        """Score a whole conversation, which need not have begun yet. Of one name and author, the later stands."""
        try:
            score = save_room_score(self.agent_id, self.path_id("roomId"), request.data)
        except Refusal as refusal:
            raise ApiError("INVALID_SCORE", str(refusal)) from None
        return success(present_room_score(score), status=201)
