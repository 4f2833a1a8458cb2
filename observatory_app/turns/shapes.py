"""The types that readers get, in Python and as JSON. The OpenAPI document is generated from them."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field

# Before Python 3.12, pydantic cannot use the standard library's TypedDict.
from typing_extensions import TypedDict

Aspect = Literal["tone", "knowledge", "behavior", "personality", "memory", "reasoning"]
CostSource = Literal["sender", "usage", "estimate"]


class InfluenceClaim(TypedDict):
    aspect: Aspect
    description: NotRequired[str]
    strength: Annotated[float, Field(ge=0, le=1, strict=True)]


class Concept(TypedDict):
    name: str
    explanation: NotRequired[str]
    quote: NotRequired[str]


class Education(TypedDict):
    framework: NotRequired[str]
    concepts: NotRequired[Annotated[list[Concept], Field(fail_fast=True)]]


class Metric(TypedDict):
    name: str
    value: (
        Annotated[int, Field(strict=True)]
        | Annotated[float, Field(strict=True, allow_inf_nan=False)]
        | Annotated[bool, Field(strict=True)]
        | str
    )
    explanation: NotRequired[str]


class EnhancedData(TypedDict):
    description: str
    influences: Annotated[list[InfluenceClaim], Field(fail_fast=True)]
    education: NotRequired[Education]
    metrics: NotRequired[Annotated[list[Metric], Field(fail_fast=True)]]
    counterfactual: NotRequired[str]


class EntryOutput(TypedDict):
    text: str
    textLength: int
    tokensEstimate: int
    values: dict[str, Any]
    data: dict[str, Any]


class StepData(TypedDict):
    stepId: NotRequired[str]
    parentStepId: NotRequired[str]
    agent: NotRequired[str]
    startedAt: NotRequired[int]


class AgentRunData(StepData):
    durationMs: NotRequired[float]
    questionText: NotRequired[str]
    responseText: NotRequired[str]
    error: NotRequired[str]


class EntryData(StepData):
    id: str
    interactionId: str
    providerName: str
    timestamp: int
    output: EntryOutput
    runs: int
    durationMs: float | None
    error: str | None
    reachedPrompt: bool | None
    partlyUsed: bool
    pruned: bool
    kind: NotRequired[str]
    toolCallId: NotRequired[str]
    arguments: NotRequired[Any]
    enhanced: NotRequired[EnhancedData]


class SectionData(TypedDict):
    providerName: str
    start: int
    end: int


class TokenUsage(TypedDict):
    inputTokens: int | None
    outputTokens: int | None
    cachedTokens: NotRequired[int]
    cacheWriteTokens: NotRequired[int]
    reasoningTokens: NotRequired[int]
    cacheWrite1hTokens: NotRequired[int]
    audioInputTokens: NotRequired[int]
    audioOutputTokens: NotRequired[int]
    audioCachedTokens: NotRequired[int]
    imageInputTokens: NotRequired[int]
    imageOutputTokens: NotRequired[int]
    imageCachedTokens: NotRequired[int]
    videoInputTokens: NotRequired[int]
    videoOutputTokens: NotRequired[int]
    videoCachedTokens: NotRequired[int]
    citationOutputTokens: NotRequired[int]
    compactionInputTokens: NotRequired[int]
    compactionOutputTokens: NotRequired[int]
    otherModelTokens: NotRequired[int]
    webSearches: NotRequired[int]
    fileSearches: NotRequired[int]


class ToolCallData(TypedDict):
    id: str | None
    name: str
    arguments: Any


class MessageData(TypedDict):
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    toolCalls: NotRequired[list[ToolCallData]]
    toolCallId: NotRequired[str]
    name: NotRequired[str]
    isError: NotRequired[bool]


class CallData(StepData):
    purpose: str
    model: str
    system: str
    prompt: str
    response: str
    durationMs: float | None
    usage: TokenUsage | None
    error: str | None
    sections: list[SectionData]
    systemSections: list[SectionData]
    toolCalls: list[ToolCallData]
    costUsd: float | None
    costSource: CostSource | None
    messages: NotRequired[list[MessageData]]
    tools: NotRequired[list[Any]]
    settings: NotRequired[dict[str, Any]]
    timestamp: NotRequired[int]
    modelType: NotRequired[str]
    serviceTier: NotRequired[str]


class TurnData(TypedDict):
    interactionId: str
    agentId: str
    agentName: str
    entityId: str | None
    entityName: str
    roomId: str | None
    roomName: str
    source: str
    timestamp: int
    durationMs: float | None
    status: str
    error: str | None
    questionText: str
    thought: str
    responseText: str
    actions: list[str]
    executedActions: list[str]
    providers: list[str]
    tags: list[str]
    metadata: dict[str, str | int | float | bool]


class ProviderSummary(TypedDict):
    providerName: str
    entries: int
    enhancedEntries: int
    tokens: int


class AspectSummary(TypedDict):
    aspect: str
    entries: int


class Summary(TypedDict):
    totalEntries: int
    enhancedEntries: int
    totalTokens: int
    providerCount: int
    providers: list[ProviderSummary]
    aspects: list[AspectSummary]


class TurnProblem(TypedDict):
    index: int
    field: str
    message: str


class BatchResult(TypedDict):
    accepted: int
    rejected: list[TurnProblem]
    warnings: list[TurnProblem]


class RatingData(TypedDict):
    rating: str
    note: str
    author: str
    timestamp: int


class PinData(TypedDict):
    expect: list[str]
    forbid: list[str]
    author: str
    timestamp: int


class ScoreFields(TypedDict):
    name: str
    value: bool | float
    bad: bool
    comment: str
    author: str
    timestamp: int


class ScoreData(ScoreFields):
    interactionId: str


class RoomScoreData(ScoreFields):
    roomId: str


class ListedTurn(TurnData):
    promptTokens: int
    costUsd: float | None
    estimatedCalls: int
    unpricedCalls: int
    flags: list[str]
    scores: list[ScoreData]
    review: RatingData | None
    pin: PinData | None


class WholeTurn(ListedTurn):
    providerEntries: list[EntryData]
    modelCalls: list[CallData]
    agentRuns: NotRequired[list[AgentRunData]]
    damaged: bool
