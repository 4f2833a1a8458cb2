"""Reads timelines. Lists are newest first."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import QuerySet

from observatory_app.models import Agent, Turn
from observatory_app.models.turns import has_metadata
from observatory_app.storage.catching_up import caught_up
from observatory_app.storage.paging import TURN_ORDER, newest_first
from observatory_app.text.ids import id_text, parse_id, parse_sender_id
from timeline_app.activity import commonest, counts_of, member_key, recounted
from timeline_app.models import Activity, TimelineEntry
from timeline_app.shapes import TimelineEntryData, TimelineStats

_TURN_FIELDS = ("interaction_id", "timestamp", "stored_status", "question_text", "thought", "response_text")
_LOADED_FIELDS = (
    "entity_id",
    "room_id",
    "timestamp",
    *(f"turn__{name}" for name in (*_TURN_FIELDS, "actions", "providers", "tags")),
)


def get_timeline_entries(agent_id: UUID | str, entity_id: UUID | str, limit: int = 50) -> list[TimelineEntryData]:
    agent = caught_up(parse_id(agent_id))
    rows = newest_first(timeline_rows(agent, parse_sender_id(entity_id)), TURN_ORDER)[:limit]
    return [present_timeline_entry(row, agent) for row in rows]


def get_timeline_stats(agent_id: UUID | str, entity_id: UUID | str) -> TimelineStats:
    return stats_of(caught_up(parse_id(agent_id)), parse_sender_id(entity_id))


def timeline_rows(
    agent: Agent, entity_id: UUID | None = None, room_id: UUID | None = None, *, metadata: Sequence[str] = ()
) -> QuerySet[TimelineEntry]:
    scope = {name: value for name, value in (("entity_id", entity_id), ("room_id", room_id)) if value}
    rows = TimelineEntry.objects.filter(has_metadata(metadata, via="turn__"), agent=agent, **scope)
    return rows.select_related("turn").only(*_LOADED_FIELDS)


def present_timeline_entry(row: TimelineEntry, agent: Agent) -> TimelineEntryData:
    turn = row.turn
    return {
        "id": str(turn.interaction_id),
        "entityId": str(row.entity_id),
        "agentId": str(agent.uuid),
        "roomId": id_text(row.room_id),
        "timestamp": row.timestamp,
        "thought": turn.thought,
        "actions": turn.actions,
        "providers": turn.providers,
        "questionText": turn.question_text,
        "responseText": turn.response_text,
        "status": turn.status,
        "tags": turn.tags,
    }


def stats_of(
    agent: Agent, entity_id: UUID, room_id: UUID | None = None, *, metadata: Sequence[str] = ()
) -> TimelineStats:
    kind, key = (Activity.Kind.MEMBER, member_key(entity_id, room_id)) if room_id else (Activity.Kind.USER, entity_id)
    activity = Activity.objects.filter(agent=agent, kind=kind, key=str(key)).first() or Activity(turns=0, counts={})
    rows = timeline_rows(agent, entity_id, room_id, metadata=metadata)
    if metadata:
        activity = recounted(activity, Turn.objects.filter(pk__in=rows.values("pk")))
    moments = rows.order_by("timestamp").values_list("timestamp", flat=True)
    return {
        "totalEntries": activity.turns,
        "timeRange": {"start": moments.first() or 0, "end": moments.last() or 0},
        "mostCommonActions": [{"action": a, "count": n} for a, n in commonest(counts_of(activity, "actions"))],
        "mostCommonProviders": [{"provider": p, "count": n} for p, n in commonest(counts_of(activity, "providers"))],
    }
