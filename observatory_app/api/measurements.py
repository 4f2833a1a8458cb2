"""The routes that start, read and cancel a turn's measurement."""

from typing import Any, Literal

from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from pydantic import BaseModel, ConfigDict, Field
from rest_framework.request import Request
from rest_framework.response import Response

from observatory_app.access.permissions import MEASURE, READ
from observatory_app.api import examples
from observatory_app.api.access import actor_of
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError, success
from observatory_app.api.schema import Failure, enveloped
from observatory_app.explain.sources.ranges import BadRange, parse_range
from observatory_app.models import Measurement, Turn
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.measuring.measurements import cancel_measurement, start_measurement
from observatory_app.prove.measuring.serializers import present_measurement
from observatory_app.prove.measuring.shapes import MeasurementData
from observatory_app.prove.measuring.tool_calls import ToolCallName

_METHODS = [Measurement.Method.SCORE.value, Measurement.Method.WHATIF.value]


class MeasurementRequest(BaseModel):
    model_config = ConfigDict(defer_build=True)

    method: Literal["auto", "score", "whatif"] | None = None
    start: int | None = Field(None, description="With end: explain only this range of the reply, in code points")
    end: int | None = None
    call: int | None = Field(None, description="Explain a tool call, named as among the `arguments` of the sources")
    toolCallId: str | None = None
    tool: str | None = None
    nth: int | None = Field(None, description="Which of the tool calls that fit the other three, counted from 0")


def _tool_call(body: dict[str, Any]) -> ToolCallName | None:
    for field in ("call", "nth"):
        if (value := body.get(field)) is not None and (type(value) is not int or value < 0):
            raise ApiError.invalid(field, "must be a whole number, counted from 0")
    for field in ("toolCallId", "tool"):
        if not isinstance(body.get(field), str | None):
            raise ApiError.invalid(field, "must be a string")
    name = ToolCallName(*map(body.get, ("call", "toolCallId", "tool", "nth")))
    return None if name == ToolCallName() else name


@extend_schema(tags=["measuring"])
class MeasurementViewSet(AgentViewSet):
    access = {"retrieve": READ, "create": MEASURE, "cancel": MEASURE}
    queryset = Turn.objects.none()

    @extend_schema(
        operation_id="startMeasurement",
        request=MeasurementRequest,
        examples=[examples.MEASUREMENT],
        responses={
            202: enveloped(MeasurementData),
            409: OpenApiResponse(Failure, "No model is set up, there is nothing to measure, or another method runs"),
        },
    )
    def create(self, request: Request, **_: str) -> Response:
        """Send the prompt behind the reply, or behind a tool call, to the measuring model, in the background."""
        turn = self._turn()
        if not isinstance(request.data, dict):
            raise ApiError("INVALID_BODY", "The body must be empty or a JSON object.")
        method = request.data.get("method")
        if method is not None and method not in Measurement.Method.values:
            raise ApiError.invalid("method", "must be auto, score or whatif")
        bounds = {name: str(request.data[name]) for name in ("start", "end") if request.data.get(name) is not None}
        if (tool_call := _tool_call(request.data)) and bounds:
            raise ApiError("INVALID_BODY", "Name either a range of the reply or a tool call, not both.")
        try:
            sentence = parse_range(bounds, turn.response_text)
            measurement = start_measurement(
                self.agent,
                turn,
                method=method or Measurement.Method.AUTO,
                actor=actor_of(request),
                sentence=sentence,
                tool_call=tool_call,
            )
        except BadRange as error:
            raise ApiError.invalid(*error.args) from None
        except ModelError as error:
            raise ApiError(error.code, error.message, status=409) from None
        # A key that may only measure must not read recorded text; a measurement that has just started holds none.
        return success(present_measurement(measurement), status=202)

    @extend_schema(
        operation_id="getMeasurement",
        parameters=[OpenApiParameter("method", enum=_METHODS, description="By default, the latest one asked for")],
        responses=enveloped(MeasurementData),
    )
    def retrieve(self, request: Request, **_: str) -> Response:
        """Get the measurement's progress and, once it is done, the providers with the largest effect first."""
        method = request.query_params.get("method") or None
        if method not in (None, *_METHODS):
            raise ApiError.invalid("method", "must be score or whatif")
        measurement = Measurement.objects.filter(turn=self._turn()).defer("finished_calls").first()
        if not (measurement and (data := present_measurement(measurement, method))):
            raise ApiError("NOT_FOUND", "This turn has no such measurement. POST here to start one.", status=404)
        return success(data)

    @extend_schema(operation_id="cancelMeasurement", responses={200: enveloped(MeasurementData)})
    def cancel(self, request: Request, **_: str) -> Response:
        """Stop the measurement. Its finished model calls are kept, so starting it again continues from there."""
        turn = self._turn()
        cancel_measurement(turn)
        measurement = Measurement.objects.filter(turn=turn, state=Measurement.State.CANCELLED).first()
        if measurement is None:
            raise ApiError("NOT_FOUND", "This turn is not being measured.", status=404)
        return success(present_measurement(measurement))

    def _turn(self) -> Turn:
        return self.find_turn(Turn.objects.only("response_text"), self.path_id("interactionId"))
