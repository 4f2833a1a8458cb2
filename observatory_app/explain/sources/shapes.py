"""Sources as the API gives them."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from observatory_app.explain.sources.arguments import Argument, ArgumentTracer, Entrance
from observatory_app.explain.sources.origins import Echo, Kind, Origin
from observatory_app.explain.sources.reach import Part
from observatory_app.explain.sources.sources import Source, Support
from observatory_app.explain.sources.tracing import Handover, Tracer
from observatory_app.models import Turn
from observatory_app.storage.paging import cursor_at
from observatory_app.text.ids import id_text
from observatory_app.text.patterns import Span


class DifferenceData(TypedDict):
    reply: str
    line: str


class EchoData(TypedDict):
    interactionId: str
    text: str
    call: NotRequired[int]
    agent: NotRequired[str]


class GivenData(TypedDict):
    providerName: str
    text: str


class OriginData(TypedDict):
    kind: Kind
    interactionId: str | None
    providerName: str | None
    entityId: str | None
    text: str
    isOtherUser: bool
    echoes: list[EchoData]
    ending: NotRequired[str]
    agent: NotRequired[str]
    given: NotRequired[GivenData]
    differences: NotRequired[list[DifferenceData]]


class LineData(TypedDict):
    providerName: str
    text: str
    score: float
    call: int | None
    inSystem: bool
    start: int
    end: int
    path: NotRequired[str]
    origin: NotRequired[OriginData]


class VerdictData(TypedDict):
    verdict: Literal["supported", "partial", "differs", "computed", "unsourced", "none"]
    lines: list[LineData]
    differences: list[DifferenceData]
    working: str | None
    byMeaning: bool


class SourceData(VerdictData):
    start: int
    end: int
    text: str
    unsourced: list[str]
    fromModel: bool


class HandoverData(SourceData):
    call: int
    agent: str | None


class SteeringData(TypedDict):
    recipient: str
    cameIn: Entrance
    origin: OriginData


class ArgumentData(VerdictData):
    call: int | None
    toolCallId: str | None
    tool: str
    agent: str | None
    path: str
    value: Any
    origin: OriginData
    invented: list[str]
    steered: SteeringData | None
    sentences: list[SourceData]


class Sources(TypedDict):
    checkedBy: str
    # This says why the model that is set up cannot read.
    checkerProblem: NotRequired[str]
    sources: list[SourceData]
    arguments: list[ArgumentData]
    handovers: list[HandoverData]
    complete: bool


class ReachedUserData(TypedDict):
    entityId: str
    entityName: str | None
    turns: int
    repeated: int
    echoed: int
    acted: int


class ReachData(TypedDict):
    turns: int
    repeated: int
    echoed: int
    acted: int
    firstSeen: int | None
    lastSeen: int | None
    users: list[ReachedUserData]
    scanned: int
    unreadable: int
    nextCursor: str | None


def present_reach(part: Part) -> ReachData:
    return {
        "turns": part.total("turns"),
        "repeated": part.total("repeated"),
        "echoed": part.total("echoed"),
        "acted": part.total("acted"),
        "firstSeen": part.first_seen,
        "lastSeen": part.last_seen,
        "users": [
            {
                "entityId": str(user.entity_id),
                "entityName": user.turn.entity_name or None,
                "turns": user.turns,
                "repeated": user.repeated,
                "echoed": user.echoed,
                "acted": user.acted,
            }
            for user in part.named_users
        ],
        "scanned": part.read,
        "unreadable": part.unreadable,
        "nextCursor": cursor_at(part.position) if part.position else None,
    }


def present_sources(tracer: Tracer, span: Span | None) -> Sources:
    """With a range of the reply, nothing else is traced."""
    turn, values = tracer.record.turn, ArgumentTracer(tracer)
    sources = [tracer.selection(*span)] if span else tracer.sentences()
    return {
        "checkedBy": tracer.checker.name,
        "sources": [_present_source(each, turn) for each in sources],
        "arguments": [] if span else [_present_argument(each, turn) for each in values.arguments()],
        "handovers": [] if span else [_present_handover(each, turn) for each in tracer.handovers()],
        "complete": tracer.is_whole and (bool(span) or values.is_whole),
    }


def _present_verdict(source: Source, turn: Turn) -> VerdictData:
    return {
        "verdict": source.verdict.value,
        "lines": [_present_line(each, turn) for each in source.lines],
        "differences": [{"reply": each.said, "line": each.line} for each in source.differences],
        "working": source.working or None,
        "byMeaning": source.is_by_meaning,
    }


def _present_source(source: Source, turn: Turn) -> SourceData:
    return {
        "start": source.start,
        "end": source.end,
        "text": source.text,
        **_present_verdict(source, turn),
        "unsourced": source.unsourced_figures,
        "fromModel": source.is_from_model,
    }


def _present_handover(handover: Handover, turn: Turn) -> HandoverData:
    return {"call": handover.call, "agent": handover.agent, **_present_source(handover.source, turn)}


def _present_argument(argument: Argument, turn: Turn) -> ArgumentData:
    deed = argument.value.deed
    data: ArgumentData = {
        "call": deed.call,
        "toolCallId": deed.tool_call_id,
        "tool": deed.tool,
        "agent": deed.agent,
        "path": argument.value.path,
        "value": argument.value.value,
        **_present_verdict(argument.source, turn),
        "origin": _present_origin(argument.origin, turn),
        "invented": list(argument.invented),
        "steered": None,
        "sentences": [_present_source(each, turn) for each in argument.sentences],
    }
    if steering := argument.steering:
        origin = _present_origin(steering.origin, turn)
        data["steered"] = {"recipient": steering.recipient, "cameIn": steering.entrance, "origin": origin}
    return data


def _present_line(support: Support, turn: Turn) -> LineData:
    passage = support.passage
    data: LineData = {
        "providerName": support.line.provider_name,
        "text": passage.text,
        "score": support.score,
        "call": support.call,
        "inSystem": support.line.block.in_system,
        "start": passage.start,
        "end": passage.start + len(passage.text),
    }
    if passage.path:
        data["path"] = passage.path
    if support.origin:
        data["origin"] = _present_origin(support.origin, turn)
    return data


def _present_origin(origin: Origin, turn: Turn) -> OriginData:
    data: OriginData = {
        "kind": origin.kind,
        "interactionId": id_text(origin.turn.interaction_id) if origin.turn else None,
        "providerName": origin.provider_name,
        "entityId": id_text(origin.turn.entity_id) if origin.turn and origin.kind == "user" else None,
        "text": origin.text,
        "isOtherUser": origin.is_other_user_than(turn),
        "echoes": [_present_echo(each) for each in origin.echoes],
    }
    if origin.ending:
        data["ending"] = origin.ending
    if origin.agent:
        data["agent"] = origin.agent
    if change := origin.change:
        data["given"] = {"providerName": change.provider_name, "text": change.text}
        data["differences"] = [{"reply": said, "line": line} for said, line in change.differences]
    return data


def _present_echo(echo: Echo) -> EchoData:
    data: EchoData = {"interactionId": str(echo.turn.interaction_id), "text": echo.text}
    if echo.call is not None:
        data["call"] = echo.call
    if echo.agent:
        data["agent"] = echo.agent
    return data
