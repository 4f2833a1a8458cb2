"""Presents stored turns in the wire format."""

import hashlib
from uuid import UUID

from observatory_app.ids import id_text
from observatory_app.models import Turn
from observatory_app.turns.records import Call, Damage, Entry, Output, TurnRecord
from observatory_app.turns.shapes import CallData, EntryData, ListedTurn, RatingData, TurnData, WholeTurn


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
        "pruned": entry.output is None,
    }
    if entry.enhanced is not None:
        data["enhanced"] = entry.enhanced
    return data


def present_call(call: Call) -> CallData:
    has_usage = call.input_tokens is not None or call.output_tokens is not None
    return {
        "purpose": call.purpose,
        "model": call.model,
        "system": call.system,
        "prompt": call.prompt,
        "response": call.response,
        "durationMs": _int_if_whole(call.duration_ms),
        "usage": {"inputTokens": call.input_tokens, "outputTokens": call.output_tokens} if has_usage else None,
        "error": call.error,
        "sections": [{"providerName": s.provider_name, "start": s.start, "end": s.end} for s in call.sections],
    }


def present_turn(turn: Turn) -> TurnData:
    return {
        "interactionId": str(turn.interaction_id),
        "agentId": str(turn.agent.uuid),
        "agentName": turn.agent.name,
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
    }


def present_listed(turn: Turn) -> ListedTurn:
    return {**present_turn(turn), "promptTokens": turn.prompt_tokens, "review": present_rating(turn)}


def present_whole(record: TurnRecord) -> WholeTurn:
    calls = [] if record.damage is Damage.PROMPTS else record.calls
    return {
        **present_listed(record.turn),
        "providerEntries": [present_entry(record.turn, at, entry) for at, entry in enumerate(record.entries)],
        "modelCalls": [present_call(call) for call in calls],
        "damaged": record.damage is not None,
    }


def present_rating(turn: Turn) -> RatingData | None:
    if not hasattr(turn, "rating"):
        return None
    rating = turn.rating
    return {"rating": rating.value, "note": rating.note, "author": rating.author, "timestamp": rating.timestamp}


def _int_if_whole(number: float | None) -> float | None:
    """Returns a whole number as an int, so that JSON shows 779 rather than 779.0."""
    return int(number) if number is not None and number == int(number) else number
