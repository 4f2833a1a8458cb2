"""The types that writers send. Null means absent, and a field may also be named in snake_case."""

from contextlib import suppress
from typing import Annotated, Any, Literal, cast
from uuid import UUID

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StrictBool,
    StrictInt,
    StrictStr,
    ValidationError,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel

from observatory_app.text import limits
from observatory_app.text.ids import ID_PATTERN, parse_id, parse_interaction_id, parse_sender_id
from observatory_app.text.times import parse_event_time


def _split_names(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return [name for name in value if name not in (None, "")] if isinstance(value, list) else value


def as_count(value: object) -> int | None:
    """Senders estimate with fractions, and write -1 for unknown. Neither is worth losing a turn over."""
    with suppress(ValueError, TypeError, OverflowError):
        if not isinstance(value, bool) and 0 <= (number := float(cast(float, value))) <= 10**12:
            return round(number)
    return None


def _step_id(value: object) -> str | None:
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise ValueError("must be a text or a whole number")
    if len(str(value)) > limits.NAME_CHARS:
        raise ValueError(f"is over {limits.NAME_CHARS} characters long")
    return None if value in (None, "") else str(value)


StepId = Annotated[str | None, PlainValidator(_step_id, json_schema_input_type=str | int | None)]
Id = Annotated[UUID, PlainValidator(parse_id), WithJsonSchema({"type": "string", "pattern": f"^{ID_PATTERN}$"})]
_SENDER_ID = WithJsonSchema({"type": ["string", "integer"], "description": "An id, or your own name or number"})
SenderId = Annotated[
    UUID | None, PlainValidator(lambda value: None if value in (None, "") else parse_sender_id(value)), _SENDER_ID
]
InteractionId = Annotated[UUID, PlainValidator(parse_interaction_id), _SENDER_ID]
Time = Annotated[
    int,
    PlainValidator(parse_event_time),
    WithJsonSchema({"type": ["integer", "string"], "description": "Milliseconds, or ISO 8601 with an offset"}),
]
Names = Annotated[
    list[str], Field(fail_fast=True), BeforeValidator(_split_names, json_schema_input_type=list[str] | str)
]
Duration = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]
Count = Annotated[int | None, PlainValidator(as_count, json_schema_input_type=int | None)]
Offset = Annotated[int, Field(ge=0, le=10**12)]


class Wire(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, protected_namespaces=(), defer_build=True
    )


class StepIn(Wire):
    step_id: StepId = Field(None, description="Your own, and unique in the turn")
    parent_step_id: StepId = Field(None, description="The step in which this one ran")
    agent: str | None = Field(None, description="The innermost named agent")
    started_at: Time | None = None


class AgentRunIn(StepIn):
    duration_ms: Duration | None = None
    question_text: str | None = Field(None, description="What the agent was asked")
    response_text: str | None = Field(None, description="What it returned")
    error: str | None = None


class OutputIn(Wire):
    text: str | None = None
    values: dict[str, Any] | None = None
    data: dict[str, Any] | None = None
    tokens_estimate: Count = None
    text_length: Count = Field(None, description="Read only from a pruned entry")


class EntryIn(StepIn):
    provider_name: str = Field(min_length=1)
    output: OutputIn | None = None
    timestamp: Time | None = None
    runs: Count = None
    duration_ms: Duration | None = None
    error: str | None = None
    enhanced: Any = Field(None, description="EnhancedData. A bad one is left out, with a warning")
    kind: Literal["tool", "retriever"] | None = Field(None, description="Shows it as a step of the turn")
    arguments: Any = Field(None, description="What the tool or retriever was asked")
    tool_call_id: str | None = None
    partly_used: bool | None = Field(None, description="Read only from a pruned entry")
    pruned: bool | None = Field(None, description="An outline from an export")
    reached_prompt: bool | None = Field(None, description="Read only from a pruned entry")


class LoneEntryIn(EntryIn):
    interaction_id: InteractionId
    room_id: SenderId = Field(None, description="Needed if turns of several rooms have this id")


class SectionIn(Wire):
    provider_name: str = Field(min_length=1)
    start: Offset
    end: Offset


_AS_GIVEN = "As the model's library has it"
Sections = Annotated[list[SectionIn], Field(fail_fast=True)]


class CallIn(StepIn):
    purpose: Literal["reply", "plan", "decide", "other"] | None = None
    model: str | None = None
    model_type: str | None = Field(None, description="The framework's own name for the kind of model")
    system: Any = Field(None, description="A text, a list of parts, or `{shared: n}`")
    prompt: str | None = None
    messages: Any = Field(None, description=f"In place of `prompt`. {_AS_GIVEN}, or `{{shared: [first, last]}}` items")
    tools: Any = Field(None, description=f"{_AS_GIVEN}, or `{{shared: n}}`")
    settings: dict[str, Any] | None = None
    response: Any = Field(None, description="A text, or the object that the model's library returned")
    tool_calls: list[Any] | None = Field(None, description=_AS_GIVEN)
    timestamp: Time | None = None
    duration_ms: Duration | None = None
    usage: Any = Field(None, description=_AS_GIVEN)
    service_tier: Any = Field(None, description="Such as `priority`, `flex`, `batch`, or `local` for your own server")
    cost_usd: Any = Field(None, description="What the call cost, if you know it")
    cost_source: Any = Field(None, description="From an export: a cost that was not the sender's is priced afresh")
    error: str | None = None
    sections: Sections | None = Field(None, description="From an export; found by the server if absent")
    system_sections: Sections | None = Field(None, description="Likewise")


class TurnIn(Wire):
    interaction_id: InteractionId
    agent_id: Id | None = None
    agent_name: str | None = None
    entity_id: SenderId = None
    entity_name: str | None = None
    room_id: SenderId = None
    room_name: str | None = None
    source: str | None = None
    timestamp: Time | None = None
    duration_ms: Duration | None = None
    status: Literal["responded", "acted", "silent", "failed", "timeout", "running", "waiting", "unknown"] | None = None
    error: str | None = None
    question_text: str | None = None
    thought: str | None = None
    response_text: str | None = None
    actions: Names | None = None
    executed_actions: Names | None = None
    providers: Names | None = None
    tags: Names | None = None
    metadata: dict[str, Any] | None = Field(None, description="Flat, with short values")
    scores: Any = Field(None, description="As for /scores. With only an interactionId or roomId, no turn is made")
    room_scores: Any = Field(None, description="As for its room's /scores")
    provider_entries: Annotated[list[EntryIn], Field(fail_fast=True)] | None = None
    model_calls: Annotated[list[CallIn], Field(fail_fast=True)] | None = None
    agent_runs: Annotated[list[AgentRunIn], Field(fail_fast=True)] | None = None
    shared: list[Any] | None = Field(None, description="What calls repeat. They refer to its items by position")
    append: StrictBool | None = Field(None, description="Its steps are added to the stored ones")


def _score_value(value: object) -> bool | float:
    if isinstance(value, int | float) and abs(value) < 2**53:
        return value
    raise ValueError("must be true, false or a finite number")


class ScoreIn(Wire):
    name: str = Field(min_length=1, description="`feedback` is an end user's thumb")
    value: Annotated[bool | float, PlainValidator(_score_value, json_schema_input_type=bool | float)]
    bad: StrictBool | None = Field(None, description="Counts it as a bad rating. By default only a thumb down does")
    comment: str | None = None
    author: StrictStr | StrictInt | None = Field(None, description="For an end user, their entityId")
    room_id: SenderId = Field(None, description="Needed if turns of several rooms have this id")
    timestamp: Time | None = None


class BatchIn(Wire):
    turns: list[TurnIn] = Field(max_length=limits.BATCH_TURNS)
    dropped: Offset | None = Field(None, description="Turns the client has lost since its last batch")
    batch_id: str | None = Field(None, description="The same on a retry, so that `dropped` counts once")


class Refusal(ValueError):
    """The reason why a turn or an entry cannot be stored."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.field, self.message = field, message

    @classmethod
    def of(cls, error: ValidationError) -> "Refusal":
        first = error.errors(include_input=False, include_url=False)[0]
        field = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
        message = "must be a JSON object" if first["type"] == "model_type" else first["msg"]
        return cls(field.lstrip("."), message.removeprefix("Value error, "))
