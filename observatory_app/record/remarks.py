"""Cleans a score's comment or a rating's note on its way in. The caller holds the agent's lock."""

from typing import cast
from uuid import UUID

from observatory_app.models import Agent, Turn
from observatory_app.record.secret_marks import mask_remark
from observatory_app.storage import signals
from observatory_app.text import times
from observatory_app.turns.records import TurnRecord


def clean_remark(text: str, agent: Agent, key: UUID, room_id: UUID | None) -> str:
    """One that was on its way while a user was erased is scrubbed as a turn with that text would be."""
    if not (text := mask_remark(text, agent, key, room_id)):
        return text
    as_turn = TurnRecord(Turn(agent=agent, interaction_id=key, timestamp=times.now(), response_text=text))
    for _, changed in signals.arriving_after_erasure.send(Turn, agent=agent, records=[as_turn]):
        as_turn = cast(dict[UUID, TurnRecord], changed).get(key, as_turn)
    return as_turn.turn.response_text
