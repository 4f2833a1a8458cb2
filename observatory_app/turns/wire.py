"""The types that writers send. Null means absent, and unknown fields are ignored."""

from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel

from observatory_app import limits
from observatory_app.ids import ID_PATTERN, parse_id
from observatory_app.times import parse_event_time


def _split_names(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return [name for name in value if name not in (None, "")] if isinstance(value, list) else value


Id = Annotated[UUID, PlainValidator(parse_id), WithJsonSchema({"type": "string", "pattern": f"^{ID_PATTERN}$"})]
Time = Annotated[
    int,
    PlainValidator(parse_event_time),
    WithJsonSchema({"type": ["integer", "string"], "description": "Milliseconds, or ISO 8601 with an offset"}),
]
Names = Annotated[
    list[str], Field(fail_fast=True), BeforeValidator(_split_names, json_schema_input_type=list[str] | str)
]
Duration = Annotated[float, Field(ge=0, le=1e12, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0, le=10**12)]


class Wire(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class OutputIn(Wire):
    text: str | None = None
    values: dict[str, Any] | None = None
    data: dict[str, Any] | None = None
    tokens_estimate: Count | None = None
    text_length: Count | None = Field(None, description="Read only from a pruned entry")


class EntryIn(Wire):
    provider_name: str = Field(min_length=1)
    output: OutputIn | None = None
    timestamp: Time | None = None
    runs: Count | None = None
    duration_ms: Duration | None = None
    error: str | None = None
    enhanced: Any = Field(None, description="EnhancedData. A bad one is left out, with a warning")
    pruned: bool | None = Field(None, description="An outline from an export")
    reached_prompt: bool | None = Field(None, description="Read only from a pruned entry")


class LoneEntryIn(EntryIn):
    interaction_id: Id


class UsageIn(Wire):
    input_tokens: Count | None = None
    output_tokens: Count | None = None


class SectionIn(Wire):
    provider_name: str = Field(min_length=1)
    start: Count
    end: Count


class CallIn(Wire):
    purpose: Literal["reply", "plan", "decide", "other"] | None = None
    model: str | None = None
    system: str | None = None
    prompt: str | None = None
    response: str | None = None
    duration_ms: Duration | None = None
    usage: UsageIn | None = None
    error: str | None = None
    sections: Annotated[list[SectionIn], Field(fail_fast=True)] | None = Field(
        None, description="From an export; found by the server if absent"
    )


class TurnIn(Wire):
    interaction_id: Id
    agent_id: Id | None = None
    agent_name: str | None = None
    entity_id: Id | None = None
    entity_name: str | None = None
    room_id: Id | None = None
    room_name: str | None = None
    source: str | None = None
    timestamp: Time | None = None
    duration_ms: Duration | None = None
    status: Literal["responded", "silent", "failed", "timeout", "running", "unknown"] | None = None
    error: str | None = None
    question_text: str | None = None
    thought: str | None = None
    response_text: str | None = None
    actions: Names | None = None
    executed_actions: Names | None = None
    providers: Names | None = None
    tags: Names | None = None
    provider_entries: Annotated[list[EntryIn], Field(fail_fast=True)] | None = None
    model_calls: Annotated[list[CallIn], Field(fail_fast=True)] | None = None


class BatchIn(Wire):
    turns: list[TurnIn] = Field(max_length=limits.BATCH_TURNS)
    dropped: Count | None = Field(None, description="Turns the client has lost since its last batch")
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
