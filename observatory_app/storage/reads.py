"""Loads turns and entries with their packed parts."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from uuid import UUID

from django.db.models import Q, QuerySet, prefetch_related_objects

from observatory_app.models import Agent, ProviderEntry, RoomScore, Turn, TurnBody, TurnOutputs
from observatory_app.storage import rows
from observatory_app.storage.packing import unpack
from observatory_app.storage.shortlists import shortlisted
from observatory_app.turns.records import Damage, TurnRecord
from observatory_app.turns.serializers import present_entry
from observatory_app.turns.shapes import EntryData


def with_contents(turns: QuerySet[Turn]) -> QuerySet[Turn]:
    """Loads all of a turn's parts in one query, so that a concurrent write cannot leave them mismatched."""
    return turns.select_related("agent", "body__dictionary", "outputs")


def with_prompts(turns: QuerySet[Turn]) -> QuerySet[Turn]:
    return turns.select_related("body__dictionary")


def with_outlines(turns: QuerySet[Turn]) -> QuerySet[Turn]:
    return turns.select_related("body").defer("body__call_texts")


def find_whole_turns(agent: Agent, interaction_ids: Collection[UUID]) -> list[Turn]:
    """Is quicker than `with_contents`, but reads the parts one by one. So it suits only a write or its plan."""
    turns = rows.find(Turn, agent_id=agent.pk, interaction_id=list(interaction_ids))
    if not turns:
        return []
    by_key = {turn.pk: turn for turn in turns}
    for turn in turns:
        turn.agent = agent
    for body in rows.find(TurnBody, turn_id=list(by_key)):
        by_key[body.pk].body = body
    outputs = {each.pk: each for each in rows.find(TurnOutputs, turn_id=list(by_key))}
    for turn in turns:
        Turn.outputs.related.set_cached_value(turn, outputs.get(turn.pk))
    return turns


def load_scores(turns: Sequence[Turn]) -> None:
    """Prefetching builds a query set for each turn that it is given, and few turns have scores."""
    prefetch_related_objects([turn for turn in turns if turn.is_scored], "scores")


def scores_of_rooms(agents: Collection[int], room_ids: Collection[UUID]) -> dict[tuple[int, UUID], list[RoomScore]]:
    """Returns them by their agent's key and their room. A room without any has an empty list."""
    found = defaultdict(list)
    for score in RoomScore.objects.filter(agent__in=agents, room_id__in=room_ids).order_by("pk"):
        found[score.agent_id, score.room_id].append(score)
    return found


def read_record(turn: Turn) -> TurnRecord:
    """Like the other two readers it never fails on a damaged turn, but sets the record's `damage`."""
    return unpack(turn, up_to=Damage.OUTPUTS)


def read_prompts(turn: Turn) -> TurnRecord:
    """Reads the turn without its entries' outputs."""
    return unpack(turn, up_to=Damage.PROMPTS)


def read_outline(turn: Turn) -> TurnRecord:
    """Reads the turn without its entries' outputs or its calls' texts."""
    return unpack(turn, up_to=Damage.OUTLINE)


def entries_of_interaction(entries: QuerySet[ProviderEntry], interaction_id: UUID) -> QuerySet[ProviderEntry]:
    in_turn = Q(turn__interaction_id=interaction_id)
    return shortlisted(entries, ProviderEntry.objects.filter(in_turn)).filter(in_turn)


def read_entries(places: Sequence[ProviderEntry]) -> dict[int, EntryData]:
    """Returns the entries by row id, in order. Any that was pruned or replaced since `places` were read is left out."""
    turns = with_contents(Turn.objects.filter(pk__in={row.turn_id for row in places}))
    records = {turn.pk: read_record(turn) for turn in turns}
    found = {}
    for row in places:
        record = records.get(row.turn_id)
        if record and row.position < len(record.entries):
            entry = record.entries[row.position]
            if entry.output is not None and entry.provider_name == row.provider_name:
                found[row.pk] = present_entry(record.turn, row.position, entry)
    return found
