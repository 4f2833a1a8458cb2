"""Putting turns into the tables and taking them out. Callers hold `agent_transaction`."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from observatory_app import signals
from observatory_app.models import (
    ASPECT_BITS,
    Agent,
    Enhancement,
    ProviderEntry,
    SearchText,
    Turn,
    TurnBody,
    TurnOutputs,
)
from observatory_app.storage import packing
from observatory_app.storage.bulk import insert_objects, insert_rows
from observatory_app.storage.dictionaries import compress_call_texts, retire_dictionaries
from observatory_app.storage.reads import read_outline, with_outlines
from observatory_app.storage.search_index import search_text
from observatory_app.storage.tallies import update_tallies
from observatory_app.turns.records import Entry, TurnRecord

_PLACE_COLUMNS = ("agent_id", "turn_id", "position", "timestamp", "provider_name", "aspects")


class ReadyTurn(NamedTuple):
    record: TurnRecord
    packed: packing.Packed
    search_text: str
    replaces: TurnRecord | None


def make_ready(record: TurnRecord, *, replaces: TurnRecord | None = None) -> ReadyTurn:
    """The costly part of storing, which needs no lock."""
    record.turn.set_labels(entry.provider_name for entry in record.entries)
    record.turn.prompt_tokens = sum(call.prompt_tokens for call in record.calls)
    return ReadyTurn(record, packing.pack(record), search_text(record.turn), replaces)


def store_turns(agent: Agent, ready: Sequence[ReadyTurn]) -> None:
    """Also saves the agent."""
    records = [each.record for each in ready]
    replaced = [each.replaces for each in ready if each.replaces]
    for record in records:
        record.turn.agent = agent
    if replaced:
        _remove_parts(agent, [record.turn.pk for record in replaced])
    for each in ready:
        if each.replaces:
            each.record.turn.save(force_update=True)
    _insert_turns(agent, [each.record.turn for each in ready if not each.replaces])

    frames = compress_call_texts(agent, [(r.record.turn, r.packed.call_texts) for r in ready])
    bodies = [(r.record.turn.pk, packing.FORMAT, r.packed.outline, *f) for r, f in zip(ready, frames, strict=True)]
    insert_rows(TurnBody, ("turn_id", "format", "outline", "dictionary_id", "call_texts"), bodies)
    outputs = [(r.record.turn.pk, r.packed.outputs) for r in ready if r.packed.outputs]
    insert_rows(TurnOutputs, ("turn_id", "packed"), outputs)
    insert_rows(SearchText, ("turn_id", "folded"), [(r.record.turn.pk, r.search_text) for r in ready])
    _insert_entries(agent, records)
    update_tallies(agent, added=records, removed=replaced)
    agent.save()
    signals.turns_stored.send(Turn, agent=agent, turns=[r.turn for r in records], replaced=[r.turn for r in replaced])


def remove_turns(agent: Agent, turns: QuerySet[Turn]) -> list[Turn]:
    """`turns` are loaded, so pass a slice. Also saves the agent."""
    records = [read_outline(turn) for turn in with_outlines(turns)]
    removed = [record.turn for record in records]
    if removed:
        ids = [turn.pk for turn in removed]
        signals.turns_pruning.send(Turn, agent=agent, turns=removed)
        update_tallies(agent, added=[], removed=records)
        retire_dictionaries(ids)
        agent.entry_count -= ProviderEntry.objects.filter(turn__in=ids).delete()[0]
        Turn.objects.filter(pk__in=ids).only("pk").delete()
        agent.save()
    return removed


def _insert_turns(agent: Agent, turns: list[Turn]) -> None:
    insert_objects(Turn, turns)
    by_id = {turn.interaction_id: turn for turn in turns}
    for pk, key in Turn.objects.filter(agent=agent, interaction_id__in=list(by_id)).values_list("pk", "interaction_id"):
        by_id[key].pk = pk


def _remove_parts(agent: Agent, turn_ids: list[int]) -> None:
    retire_dictionaries(turn_ids)
    agent.entry_count -= ProviderEntry.objects.filter(turn__in=turn_ids).delete()[0]
    for model in (TurnBody, TurnOutputs, SearchText, Enhancement):
        model.objects.filter(turn__in=turn_ids).delete()


def _insert_entries(agent: Agent, records: list[TurnRecord]) -> None:
    window, enhancements = [], []
    for record in records:
        turn_id, timestamp = record.turn.pk, record.turn.timestamp
        for position, entry in enumerate(record.entries):
            place = (
                agent.id,
                turn_id,
                position,
                entry.timestamp or timestamp,
                entry.provider_name,
                _aspects(entry),
            )
            if entry.output is not None:
                window.append((*place, entry.tokens, entry.enhanced is not None))
            if entry.enhanced is not None:
                enhancements.append(Enhancement(**dict(zip(_PLACE_COLUMNS, place, strict=True)), data=entry.enhanced))
    insert_rows(ProviderEntry, (*_PLACE_COLUMNS, "tokens", "enhanced"), window)
    Enhancement.objects.bulk_create(enhancements)
    agent.entry_count += len(window)


def _aspects(entry: Entry) -> int:
    return sum({ASPECT_BITS[claim["aspect"]] for claim in entry.enhanced["influences"]}) if entry.enhanced else 0
