"""The routes that record turns and read them back."""

import itertools
from typing import Any, NotRequired

from django.http import StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from typing_extensions import TypedDict

from observatory_app.access.permissions import READ, WRITE
from observatory_app.api import examples
from observatory_app.api.base import AgentViewSet
from observatory_app.api.errors import ApiError, success
from observatory_app.api.pagination import KeysetPagination
from observatory_app.api.schema import enveloped, id_parameter
from observatory_app.explain.diff.prompts import (
    PURPOSES,
    PromptDiff,
    can_be_compared,
    candidates_for,
    diff_prompts,
    first_with_a_like_call,
    like_for_like,
    with_call,
)
from observatory_app.explain.search.filters import TurnFilterSet
from observatory_app.explain.search.prompts import Scan, find_turns
from observatory_app.models import Turn
from observatory_app.record.recording import record_batch
from observatory_app.storage.reads import read_record, with_contents
from observatory_app.text import limits
from observatory_app.turns.long_forms import is_large, whole_in_pieces
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.serializers import present_listed, present_whole
from observatory_app.turns.shapes import BatchResult, ListedTurn, WholeTurn
from observatory_app.turns.wire import BatchIn, Refusal


class TurnList(TypedDict):
    count: int
    turns: list[ListedTurn]
    nextCursor: str | None
    scanned: NotRequired[int]
    scannedBackTo: NotRequired[int | None]


class TurnDiff(PromptDiff):
    against: str | None


@extend_schema(tags=["turns"])
class TurnViewSet(AgentViewSet):
    access = {"page": READ, "create": WRITE, "retrieve": READ, "diff": READ}
    recording_actions = ("create",)
    queryset = Turn.objects.none()
    filterset_class = TurnFilterSet

    @extend_schema(
        operation_id="recordTurns", request=BatchIn, responses={200: enveloped(BatchResult)}, examples=[examples.BATCH]
    )
    def create(self, request: Request, **_: str) -> Response:
        """Store a batch. The answer comes once the good turns are on disk, and names each bad one."""
        turns, batch = _read_batch(request.data)
        result = record_batch(
            self.agent_id, turns, dropped=batch.dropped or 0, batch_id=batch.batch_id or "", may_wait=True
        )
        # DRF's request is in a reference cycle, so it would hold megabytes of turns until the next garbage collection.
        turns.clear()
        if result["rejected"] and not result["accepted"]:
            first = result["rejected"][0]
            message = f"No turn could be stored. The first: {Refusal(first['field'], first['message'])}"
            raise ApiError("INVALID_TURNS", message, details=result)
        return success(result)

    @extend_schema(operation_id="listTurns", filters=True, responses=enveloped(TurnList))
    def page(self, request: Request, **_: str) -> Response:
        """List turns without their entries and model calls, newest first."""
        pages = KeysetPagination()
        limit, after = pages.limit(request), pages.position(request)
        filterset = TurnFilterSet(request.query_params, self.agent.turn_set.all())
        scan = Scan.of(filterset.checked())
        found = find_turns(filterset.qs, scan=scan, limit=limit, after=after)
        data: TurnList = {
            "count": len(found.rows),
            "turns": [present_listed(turn) for turn in found.rows],
            "nextCursor": found.next_cursor,
        }
        if found.scanned is not None:
            data["scanned"], data["scannedBackTo"] = found.scanned, found.scanned_back_to
        return success(data)

    @extend_schema(operation_id="getTurn", responses=enveloped(WholeTurn))
    def retrieve(self, request: Request, **_: str) -> Response | StreamingHttpResponse:
        """Get a whole turn: its entries, and its model calls with their sections."""
        turn = self.find_turn(
            with_contents(Turn.objects.select_related("rating", "pin")), self.path_id("interactionId")
        )
        record = read_record(turn)
        if not is_large(record):
            return success(present_whole(record))
        pieces = itertools.chain([b'{"success":true,"data":'], whole_in_pieces(record), [b"}"])
        return StreamingHttpResponse(pieces, content_type="application/json")

    @extend_schema(
        operation_id="diffTurn",
        parameters=[
            id_parameter("against", "Another turn; by default the room's last one with a call of the same kind"),
            OpenApiParameter("purpose", enum=PURPOSES, description="Compare these calls instead of the main ones"),
        ],
        responses=enveloped(TurnDiff),
    )
    def diff(self, request: Request, **_: str) -> Response:
        """Show how the main prompt differs from another turn's: by provider, and in its template."""
        turns, against = with_contents(Turn.objects.all()), self.query_id("against")
        turn = self.find_turn(turns, self.path_id("interactionId"))
        purpose = request.query_params.get("purpose")
        if purpose and purpose not in PURPOSES:
            raise ApiError.invalid("purpose", f"must be one of: {', '.join(PURPOSES)}")
        other, after = self.find_turn(turns, against) if against else None, _to_compare(turn, purpose)
        if not against and (candidates := candidates_for(turn)):
            other = turns.filter(pk=candidates[first_with_a_like_call(candidates, after)].pk).first()
        diff = diff_prompts(*like_for_like(_to_compare(other, purpose), after)) if other else diff_prompts(None, after)
        return success({"against": str(other.interaction_id) if other else None, **diff})


def _to_compare(turn: Turn, purpose: str | None) -> TurnRecord:
    whole = read_record(turn)
    if not can_be_compared(whole):
        message = f"The turn {turn.interaction_id} is damaged, so its prompt cannot be compared."
        raise ApiError("DAMAGED_TURN", message, status=409)
    record = with_call(whole, purpose) if purpose else whole
    if record is None:
        raise ApiError("NOT_FOUND", f"The turn {turn.interaction_id} has no {purpose} call.", status=404)
    return record


def _read_batch(body: Any) -> tuple[list[object], BatchIn]:
    """Validates the batch but returns its turns unvalidated, so that each can be accepted or rejected alone."""
    turns = body.get("turns") if isinstance(body, dict) else None
    if not isinstance(turns, list):
        raise ApiError("INVALID_BODY", 'The body must be a JSON object with a list of "turns".')
    if len(turns) > limits.BATCH_TURNS:
        raise ApiError("BATCH_TOO_LARGE", f"The batch is over the limit of {limits.BATCH_TURNS:,} turns.", status=413)
    try:
        return turns, BatchIn.model_validate({**body, "turns": []})
    except ValidationError as error:
        raise ApiError("INVALID_BODY", str(Refusal.of(error))) from None
