"""The routes that pin a turn as a test, and take the pin off."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from observatory_app.access.permissions import PIN
from observatory_app.api.access import actor_of
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError, success
from observatory_app.api.schema import enveloped
from observatory_app.models import Pin, Turn
from observatory_app.record.pins import remove_pin, save_pin
from observatory_app.turns.checks import Checks
from observatory_app.turns.serializers import present_pin
from observatory_app.turns.shapes import PinData
from observatory_app.turns.wire import Refusal


class Unpinned(TypedDict):
    wasPinned: bool


@extend_schema(tags=["replay"])
class PinViewSet(AgentViewSet):
    access = {"pin": PIN, "unpin": PIN}
    queryset = Pin.objects.none()

    @extend_schema(operation_id="pinTurn", request=Checks, responses=enveloped(PinData))
    def pin(self, request: Request, **_: str) -> Response:
        """Keep the turn as a test, whatever its age. These checks replace any that it had."""
        if not isinstance(request.data, dict) or request.data.keys() - Checks.model_fields.keys():
            raise ApiError("INVALID_BODY", "The body must be empty, or a JSON object with only expect and forbid.")
        try:
            checks = Checks.parse(dict(request.data))
            return success(present_pin(save_pin(self._turn(), checks, author=actor_of(request))))
        except Refusal as refusal:
            raise ApiError.invalid(refusal.field, refusal.message) from None
        except Turn.DoesNotExist:
            raise ApiError("NOT_FOUND", "This turn has just been pruned or erased.", status=404) from None

    @extend_schema(operation_id="unpinTurn", responses={200: enveloped(Unpinned)})
    def unpin(self, request: Request, **_: str) -> Response:
        """Take the pin off. The turn then goes if it is past the age limit."""
        return success({"wasPinned": remove_pin(self._turn())})

    def _turn(self) -> Turn:
        return self.find_turn(Turn.objects.select_related("agent"), self.path_id("interactionId"))
