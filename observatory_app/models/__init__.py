from observatory_app.models.agent_limits import AgentLimit
from observatory_app.models.agents import Agent, DropReport
from observatory_app.models.audit import AuditRecord, Erasure
from observatory_app.models.entries import ASPECT_BITS, Enhancement, ProviderEntry
from observatory_app.models.findings import Evidence, FailedAlert, Finding, Watch
from observatory_app.models.identities import Identity
from observatory_app.models.jobs import Job
from observatory_app.models.keys import ApiKey, Scope
from observatory_app.models.measurements import Measurement
from observatory_app.models.pins import Pin
from observatory_app.models.prices import Price
from observatory_app.models.ratings import Rating
from observatory_app.models.replays import Replay, ReplayedTurn
from observatory_app.models.scores import RoomScore, Score
from observatory_app.models.secrets import SecretMark
from observatory_app.models.sources import ArgumentSample, Reach, ReachedUser, Reading, SourceSample
from observatory_app.models.submissions import Submission
from observatory_app.models.tallies import RunningTotal, Tally
from observatory_app.models.traces import TraceKey, TraceOutline, WaitingSpans
from observatory_app.models.turns import Dictionary, SearchText, Status, Turn, TurnBody, TurnOutputs

__all__ = [
    "ASPECT_BITS",
    "Agent",
    "AgentLimit",
    "ApiKey",
    "ArgumentSample",
    "AuditRecord",
    "Dictionary",
    "DropReport",
    "Enhancement",
    "Erasure",
    "Evidence",
    "FailedAlert",
    "Finding",
    "Identity",
    "Job",
    "Measurement",
    "Pin",
    "Price",
    "ProviderEntry",
    "Rating",
    "Reach",
    "ReachedUser",
    "Reading",
    "Replay",
    "ReplayedTurn",
    "RoomScore",
    "RunningTotal",
    "Scope",
    "Score",
    "SearchText",
    "SecretMark",
    "SourceSample",
    "Status",
    "Submission",
    "Tally",
    "TraceKey",
    "TraceOutline",
    "Turn",
    "TurnBody",
    "TurnOutputs",
    "WaitingSpans",
    "Watch",
]
