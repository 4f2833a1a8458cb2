"""Puts turns into the tables and takes them out. Callers must hold `agent_transaction`."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from observatory_app.models import (
    Agent,
    Turn,
    TurnBody,
    TurnOutputs,
)
from observatory_app.storage import formats, packing, signals
from observatory_app.storage.bulk import insert_objects, insert_rows
from observatory_app.storage.derived import clear_turn_tables, fill_turn_tables, update_totals
from observatory_app.storage.dictionaries import compress_call_texts, retire_dictionaries
from observatory_app.storage.reads import read_outline, with_outlines
from observatory_app.storage.words import WORD_TABLES
from observatory_app.turns.records import Damage, TurnRecord


class ReadyTurn(NamedTuple):
    record: TurnRecord
    packed: packing.Packed
    replaces: TurnRecord | None


def make_ready(record: TurnRecord, *, replaces: TurnRecord | None = None) -> ReadyTurn:
    """Does the expensive part of storing a turn, which needs no lock."""
    record.derive_columns()
    return ReadyTurn(record, packing.pack(record), replaces)


def store_turns(agent: Agent, ready: Sequence[ReadyTurn]) -> None:
    """Writes the turns, updates the derived tables and saves the agent."""
    records = [each.record for each in ready]
    replaced = [each.replaces for each in ready if each.replaces]
    for record in records:
        record.turn.agent = agent
    if replaced:
        _remove_parts(agent, [record.turn.pk for record in replaced])
    for each in ready:
        if each.replaces:
            each.record.turn.save(force_update=True)
    insert_objects(Turn, [each.record.turn for each in ready if not each.replaces])

    frames = compress_call_texts(agent, [(r.record.turn, r.packed.call_texts) for r in ready])
    bodies = [(r.record.turn.pk, formats.NEWEST, r.packed.outline, *f) for r, f in zip(ready, frames, strict=True)]
    insert_rows(TurnBody, ("turn_id", "format", "outline", "dictionary_id", "call_texts"), bodies)
    outputs = [(r.record.turn.pk, r.packed.outputs) for r in ready if r.packed.outputs is not None]
    insert_rows(TurnOutputs, ("turn_id", "packed"), outputs)
    fill_turn_tables(agent, records)
    update_totals(agent, added=records, removed=replaced)
    agent.save()
    _ask_for_recount(agent, replaced)
    if replaced:
        for table in WORD_TABLES:
            table.turns_changed([record.turn.pk for record in replaced])


def store_outline(record: TurnRecord) -> None:
    """Writes the outline alone, which is much cheaper than the texts. The caller must count the totals again."""
    TurnBody.objects.filter(pk=record.turn.pk).update(
        outline=packing.pack_outline(record), outline_format=formats.NEWEST
    )


def remove_turns(agent: Agent, turns: QuerySet[Turn]) -> list[Turn]:
    """Deletes the turns and saves the agent. Pass a slice, because all the turns are loaded into memory."""
    records = [read_outline(turn) for turn in with_outlines(turns)]
    removed = [record.turn for record in records]
    if removed:
        ids = [turn.pk for turn in removed]
        update_totals(agent, added=[], removed=records)
        retire_dictionaries(ids)
        clear_turn_tables(agent, ids)
        Turn.objects.filter(pk__in=ids).only("pk").delete()
        for table in WORD_TABLES:
            table.turns_removed(agent, removed)
        agent.save()
        _ask_for_recount(agent, records)
    return removed


def _ask_for_recount(agent: Agent, removed: Sequence[TurnRecord]) -> None:
    """What a turn added to the totals is in its outline, so without that it cannot be taken out again."""
    if any(record.damage is Damage.OUTLINE for record in removed):
        signals.totals_lost.send(Agent, agent=agent)


def _remove_parts(agent: Agent, turn_ids: list[int]) -> None:
    retire_dictionaries(turn_ids)
    clear_turn_tables(agent, turn_ids)
    for model in (TurnBody, TurnOutputs):
        model.objects.filter(turn__in=turn_ids).delete()
