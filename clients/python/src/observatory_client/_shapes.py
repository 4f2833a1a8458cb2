"""The types that the reads return. They are the server's JSON, with its field names."""

from typing import Any, NotRequired, TypedDict


class EntryOutput(TypedDict):
    text: str
    textLength: int
    tokensEstimate: int
    values: dict[str, Any]
    data: dict[str, Any]


class ProviderEntry(TypedDict):
    id: str
    interactionId: str
    providerName: str
    timestamp: int
    output: EntryOutput
    runs: int
    durationMs: float | None
    error: str | None
    reachedPrompt: bool | None
    enhanced: NotRequired[dict[str, Any]]


class Summary(TypedDict):
    totalEntries: int
    enhancedEntries: int
    totalTokens: int
    providerCount: int
    providers: list[dict[str, Any]]
    aspects: list[dict[str, Any]]


class TimelineEntry(TypedDict):
    id: str
    entityId: str
    agentId: str
    roomId: str | None
    timestamp: int
    thought: str
    actions: list[str]
    providers: list[str]
    questionText: str
    responseText: str
    status: str
    tags: list[str]


class TimelineStats(TypedDict):
    totalEntries: int
    timeRange: dict[str, int]
    mostCommonActions: list[dict[str, Any]]
    mostCommonProviders: list[dict[str, Any]]
