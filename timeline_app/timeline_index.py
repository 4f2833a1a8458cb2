"""Gives each turn that has a user its timeline entry."""

from collections.abc import Sequence

from observatory_app.models import Agent
from observatory_app.storage.bulk import insert_rows
from observatory_app.storage.derived import TurnTable
from observatory_app.turns.records import TurnRecord
from timeline_app.models import TimelineEntry


def _insert_entries(agent: Agent, records: Sequence[TurnRecord]) -> None:
    rows = [
        (turn.pk, agent.pk, turn.entity_id.hex, turn.room_id and turn.room_id.hex, turn.timestamp)
        for turn in (record.turn for record in records)
        if turn.entity_id
    ]
    insert_rows(TimelineEntry, ("turn_id", "agent_id", "entity_id", "room_id", "timestamp"), rows)


def _delete_entries(agent: Agent, turn_ids: Sequence[int]) -> None:
    TimelineEntry.objects.filter(pk__in=turn_ids).delete()


TIMELINE_INDEX = TurnTable(_insert_entries, _delete_entries)
