"""Keeps the timeline in step with the turns, inside their transaction."""

from typing import Any

from observatory_app.models import Agent, Turn
from observatory_app.storage.bulk import insert_rows
from timeline_app.activity import update_activity
from timeline_app.models import TimelineEntry


def record_entries(agent: Agent, turns: list[Turn], replaced: list[Turn], **_: Any) -> None:
    if replaced:
        TimelineEntry.objects.filter(pk__in=[turn.pk for turn in replaced]).delete()
    rows = [
        (turn.pk, agent.pk, turn.entity_id.hex, turn.room_id and turn.room_id.hex, turn.timestamp)
        for turn in turns
        if turn.entity_id
    ]
    insert_rows(TimelineEntry, ("turn_id", "agent_id", "entity_id", "room_id", "timestamp"), rows)
    update_activity(agent, added=turns, removed=replaced)


def prune_entries(agent: Agent, turns: list[Turn], **_: Any) -> None:
    TimelineEntry.objects.filter(pk__in=[turn.pk for turn in turns]).delete()
    update_activity(agent, added=[], removed=turns)
