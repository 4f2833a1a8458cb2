"""The types in which a measurement is returned. The OpenAPI document is generated from them."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from observatory_app.prove.measuring.judging.judge import Way
from observatory_app.prove.measuring.responses import Part

Verdict = Literal["needed", "redundant", "none", "inconclusive"]


class MeasuredLine(TypedDict):
    text: str
    start: int
    end: int
    inSystem: NotRequired[bool]
    effect: float


class MeasuredProvider(TypedDict):
    providerName: str
    verdict: Verdict
    effect: float
    leftOut: NotRequired[float]
    alone: NotRequired[float]
    lines: NotRequired[list[MeasuredLine]]
    replies: NotRequired[list[str]]


class ExplainedToolCall(TypedDict):
    call: int | None
    toolCallId: str | None
    tool: str
    nth: int
    # This is the model call whose input was measured. It is earlier than `call` if others came between plan and action.
    madeBy: int


class Explained(TypedDict):
    part: Part
    text: str
    toolCall: NotRequired[ExplainedToolCall]


class Verdicts(TypedDict):
    providers: list[MeasuredProvider]
    cutoff: NotRequired[float]
    together: NotRequired[float]
    reruns: NotRequired[list[str]]
    resemblance: NotRequired[float]
    comparedBy: NotRequired[Way]


class Result(Verdicts):
    """One method's finished work, as it is stored."""

    model: str
    proxy: bool
    explained: Explained
    notes: list[str]
    calls: int
    finishedAt: int


class Progress(TypedDict):
    done: int
    most: int
    waiting: str | None


class MeasurementError(TypedDict):
    code: str
    message: str


class MeasurementData(Verdicts):
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    method: Literal["auto", "score", "whatif"]
    model: str
    progress: Progress
    error: MeasurementError | None
    proxy: NotRequired[bool]
    explained: NotRequired[Explained]
    notes: NotRequired[list[str]]
    calls: NotRequired[int]
    finishedAt: NotRequired[int]
