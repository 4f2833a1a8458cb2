"""The types that timeline readers get, in Python and as JSON."""

from typing_extensions import TypedDict


class TimelineEntryData(TypedDict):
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


class TimeRange(TypedDict):
    start: int
    end: int


class ActionCount(TypedDict):
    action: str
    count: int


class ProviderCount(TypedDict):
    provider: str
    count: int


class TimelineStats(TypedDict):
    totalEntries: int
    timeRange: TimeRange
    mostCommonActions: list[ActionCount]
    mostCommonProviders: list[ProviderCount]


class ContextValues(TypedDict):
    userTimeline: str
    timelineCount: int
    totalInteractions: int


class ContextData(TypedDict):
    entries: list[TimelineEntryData]
    stats: TimelineStats


class TimelineContext(TypedDict):
    text: str
    values: ContextValues
    data: ContextData
