"""The route that gives a turn's steps in order. Unlike the whole turn, it does not grow with each call's history."""

import json
from typing import Any, Literal

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from observatory_app.access.permissions import READ
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError, success
from observatory_app.api.schema import enveloped
from observatory_app.explain.steps import Step, tree_of
from observatory_app.models import Turn
from observatory_app.storage.reads import read_record, with_contents
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.serializers import present_listed
from observatory_app.turns.shapes import ListedTurn

_LISTED_CHARS = 1_000


class Excerpt(TypedDict):
    text: str
    length: int


class OrderedStep(TypedDict):
    step: int
    depth: int
    kind: Literal["call", "tool", "retriever", "agent"]
    name: str
    agent: str | None
    # This is the position of a call in the turn's `modelCalls`.
    call: int | None
    durationMs: float | None
    error: str | None
    system: Excerpt | None
    input: Excerpt | None
    output: Excerpt | None
    asksFor: list[str]


class ProviderTokens(TypedDict):
    providerName: str
    tokens: int


class ProviderFailure(TypedDict):
    providerName: str
    error: str


class TurnSteps(TypedDict):
    turn: ListedTurn
    steps: list[OrderedStep]
    providers: list[ProviderTokens]
    providerErrors: list[ProviderFailure]
    damaged: bool


@extend_schema(tags=["turns"])
class StepViewSet(AgentViewSet):
    access = {"steps": READ}
    queryset = Turn.objects.none()

    @extend_schema(
        operation_id="getSteps",
        parameters=[OpenApiParameter("step", int, description="Only this step, from 1, with its whole texts")],
        responses=enveloped(TurnSteps),
    )
    def steps(self, request: Request, **_: str) -> Response:
        """List a turn's steps in order, with the first 1,000 characters of each text, and without the prompts."""
        turns = with_contents(Turn.objects.select_related("rating", "pin"))
        record = read_record(self.find_turn(turns, self.path_id("interactionId")))
        tree = {str(number): each for number, each in enumerate(tree_of(record), 1)}
        if asked := request.query_params.get("step"):
            if asked not in tree:
                raise ApiError.invalid("step", f"must be the number of a step, of which this turn has {len(tree):,}")
            tree = {asked: tree[asked]}
        main = record.main_call
        shares = main.tokens_by_provider().most_common() if main else []
        data: TurnSteps = {
            "turn": present_listed(record.turn),
            "steps": [_present(record, int(number), *each, is_whole=bool(asked)) for number, each in tree.items()],
            "providers": [{"providerName": name, "tokens": tokens} for name, tokens in shares],
            "providerErrors": [
                {"providerName": each.provider_name, "error": each.error}
                for each in record.entries
                if each.error and not each.is_step
            ],
            "damaged": record.damage is not None,
        }
        return success(data)


def _present(record: TurnRecord, number: int, step: Step, depth: int, *, is_whole: bool) -> OrderedStep:
    def excerpt(value: Any) -> Excerpt | None:
        if value is None:
            return None
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return {"text": text if is_whole else text[:_LISTED_CHARS], "length": len(text)}

    data: OrderedStep = {
        "step": number,
        "depth": depth,
        "kind": "agent",
        "name": step.part.agent or "",
        "agent": step.part.agent,
        "call": None,
        "durationMs": step.part.duration_ms,
        "error": step.part.error,
        "system": None,
        "input": None,
        "output": None,
        "asksFor": [],
    }
    if run := step.run:
        data["input"], data["output"] = excerpt(run.question_text), excerpt(run.response_text)
    if entry := step.entry:
        data["kind"], data["name"] = "retriever" if entry.kind == "retriever" else "tool", entry.provider_name
        data["input"], data["output"] = excerpt(entry.arguments), excerpt(entry.output.text if entry.output else None)
    if call := step.call:
        data["kind"], data["name"], data["call"] = "call", call.model, step.position
        data["asksFor"] = [each.name for each in call.tool_calls]
        asked = [f"{each.name}({json.dumps(each.arguments, ensure_ascii=False)})" for each in call.tool_calls]
        data["output"] = excerpt("\n".join(filter(None, [call.response, *asked])) or None)
        if is_whole and record.readable_calls:
            data["system"], data["input"] = excerpt(call.system or None), excerpt(call.prompt or None)
    return data
