"""Presents stored turns in the wire format."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import TypeVar, cast
from uuid import UUID

from observatory_app.models import Pin, RoomScore, Score, Turn
from observatory_app.text.ids import id_text
from observatory_app.turns.chat import Message, ToolCall
from observatory_app.turns.records import AgentRun, Call, Entry, Output, Section, TurnRecord
from observatory_app.turns.shapes import (
    AgentRunData,
    CallData,
    EntryData,
    ListedTurn,
    MessageData,
    PinData,
    RatingData,
    RoomScoreData,
    ScoreData,
    ScoreFields,
    SectionData,
    TokenUsage,
    ToolCallData,
    TurnData,
    WholeTurn,
)

T = TypeVar("T", bound=Mapping[str, object])


def entry_id(turn: Turn, position: int) -> str:
    """Derives the id from the entry's place, so that it stays the same through pruning, export and import."""
    seed = turn.agent.uuid.bytes + turn.interaction_id.bytes + position.to_bytes(4)
    return str(UUID(bytes=hashlib.sha256(seed).digest()[:16], version=4))


def present_entry(turn: Turn, position: int, entry: Entry) -> EntryData:
    output = entry.output or Output("", {}, {})
    data: EntryData = {
        "id": entry_id(turn, position),
        "interactionId": str(turn.interaction_id),
        "providerName": entry.provider_name,
        "timestamp": entry.timestamp or turn.timestamp,
        "output": {
            "text": output.text,
            "textLength": entry.text_length,
            "tokensEstimate": entry.tokens,
            "values": output.values,
            "data": output.data,
        },
        "runs": entry.runs,
        "durationMs": _int_if_whole(entry.duration_ms),
        "error": entry.error,
        "reachedPrompt": entry.reached_prompt,
        "partlyUsed": entry.partly_used,
        "pruned": entry.output is None,
    }
    return _with(
        data,
        enhanced=entry.enhanced,
        kind=entry.kind,
        toolCallId=entry.tool_call_id,
        arguments=entry.arguments,
        **_place(entry),
    )


def present_call(call: Call) -> CallData:
    data: CallData = {
        "purpose": call.purpose,
        "model": call.model,
        "system": call.system,
        "prompt": call.prompt,
        "response": call.response,
        "toolCalls": _present_tool_calls(call.tool_calls),
        "durationMs": _int_if_whole(call.duration_ms),
        "usage": _present_usage(call),
        "costUsd": call.cost_usd,
        "costSource": call.cost_source,
        "error": call.error,
        "sections": _present_sections(call.sections),
        "systemSections": _present_sections(call.system_sections),
    }
    return _with(
        data,
        messages=[present_message(message) for message in call.messages] or None,
        tools=call.tools or None,
        settings=call.settings or None,
        timestamp=call.timestamp,
        modelType=call.model_type,
        serviceTier=call.service_tier,
        **_place(call),
    )


def present_agent_run(run: AgentRun) -> AgentRunData:
    data: AgentRunData = {}
    return _with(
        data,
        **_place(run),
        durationMs=_int_if_whole(run.duration_ms),
        questionText=run.question_text,
        responseText=run.response_text,
        error=run.error,
    )


def _place(step: Call | Entry | AgentRun) -> dict[str, object]:
    return {
        "stepId": step.step_id,
        "parentStepId": step.parent_step_id,
        "agent": step.agent,
        "startedAt": step.started_at,
    }


def present_turn(turn: Turn) -> TurnData:
    return {
        "interactionId": str(turn.interaction_id),
        "agentId": str(turn.agent.uuid),
        "agentName": turn.agent.shown_name,
        "entityId": id_text(turn.entity_id),
        "entityName": turn.entity_name,
        "roomId": id_text(turn.room_id),
        "roomName": turn.room_name,
        "source": turn.source,
        "timestamp": turn.timestamp,
        "durationMs": _int_if_whole(turn.duration_ms),
        "status": turn.status,
        "error": turn.error or None,
        "questionText": turn.question_text,
        "thought": turn.thought,
        "responseText": turn.response_text,
        "actions": turn.actions,
        "executedActions": turn.executed_actions,
        "providers": turn.providers,
        "tags": turn.tags,
        "metadata": turn.metadata,
    }


def present_listed(turn: Turn) -> ListedTurn:
    return {
        **present_turn(turn),
        "promptTokens": turn.prompt_tokens,
        "costUsd": turn.cost_usd,
        "estimatedCalls": turn.estimated_calls,
        "unpricedCalls": turn.unpriced_calls,
        "flags": turn.flag_labels,
        "scores": [present_score(score) for score in turn.scores.all()] if turn.is_scored else [],
        "review": present_rating(turn),
        "pin": present_pin(turn.pin) if hasattr(turn, "pin") else None,
    }


def present_score(score: Score) -> ScoreData:
    return {"interactionId": str(score.interaction_id), **_score_fields(score)}


def present_room_score(score: RoomScore) -> RoomScoreData:
    return {"roomId": str(score.room_id), **_score_fields(score)}


def _score_fields(score: Score | RoomScore) -> ScoreFields:
    return {
        "name": score.name,
        "value": score.given,
        "bad": score.is_bad,
        "comment": score.comment,
        "author": score.author,
        "timestamp": score.timestamp,
    }


def present_whole(record: TurnRecord) -> WholeTurn:
    """A long turn is very large in this form. `long_forms.py` has two others."""
    data = {
        **present_listed(record.turn),
        "providerEntries": [present_entry(record.turn, at, entry) for at, entry in enumerate(record.entries)],
        "modelCalls": [present_call(call) for call in record.readable_calls],
        "damaged": record.damage is not None,
    }
    return _with(cast(WholeTurn, data), agentRuns=[present_agent_run(run) for run in record.agent_runs] or None)


def present_rating(turn: Turn) -> RatingData | None:
    if not hasattr(turn, "rating"):
        return None
    rating = turn.rating
    return {"rating": rating.value, "note": rating.note, "author": rating.author, "timestamp": rating.timestamp}


def present_pin(pin: Pin) -> PinData:
    return {"expect": pin.expect, "forbid": pin.forbid, "author": pin.author, "timestamp": pin.timestamp}


def _int_if_whole(number: float | None) -> float | None:
    """Returns a whole number as an int, so that JSON shows 779 rather than 779.0."""
    return int(number) if number is not None and number == int(number) else number


def _present_usage(call: Call) -> TokenUsage | None:
    if call.input_tokens is None and call.output_tokens is None:
        return None
    usage: TokenUsage = {"inputTokens": call.input_tokens, "outputTokens": call.output_tokens}
    return _with(
        usage,
        cachedTokens=call.cached_tokens,
        cacheWriteTokens=call.cache_write_tokens,
        reasoningTokens=call.reasoning_tokens,
        **call.other_counts or {},
    )


def _present_sections(sections: list[Section]) -> list[SectionData]:
    return [{"providerName": name, "start": start, "end": end} for name, start, end, _ in sections]


def present_message(message: Message) -> MessageData:
    data: MessageData = {"role": message.role, "text": message.text}
    tool_calls = _present_tool_calls(message.tool_calls) or None
    return _with(
        data, toolCalls=tool_calls, toolCallId=message.tool_call_id, name=message.name, isError=message.is_error or None
    )


def _present_tool_calls(calls: Sequence[ToolCall]) -> list[ToolCallData]:
    return [{"id": call.id, "name": call.name, "arguments": call.arguments} for call in calls]


def _with(data: T, **optional: object) -> T:
    """Adds the optional fields that are not null."""
    return cast(T, {**data, **{name: value for name, value in optional.items() if value is not None}})
