"""Puts turns into the tables and takes them out. Callers must hold `agent_transaction`."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from observatory_app.models import (
    Agent,
    Status,
    Turn,
    TurnBody,
    TurnOutputs,
)
from observatory_app.storage import formats, packing, rows, signals
from observatory_app.storage.bulk import insert_objects, insert_rows
from observatory_app.storage.derived import clear_turn_tables, derive_pending, fill_turn_tables, update_totals
from observatory_app.storage.dictionaries import compress_call_texts, retire_dictionaries
from observatory_app.storage.reads import read_outline, with_outlines
from observatory_app.storage.words import WORD_TABLES
from observatory_app.turns.records import Damage, TurnRecord

# A read waits until the pending turns are derived, and they are all in memory for that. So they are few and small.
MOST_PENDING = 20
_LARGEST_PENDING_BYTES = 2**19


class ReadyTurn(NamedTuple):
    record: TurnRecord
    packed: packing.Packed
    replaces: TurnRecord | None


def make_ready(record: TurnRecord, *, replaces: TurnRecord | None = None) -> ReadyTurn:
    """Does the expensive part of storing a turn, which needs no lock."""
    record.derive_columns()
    return ReadyTurn(record, packing.pack(record), replaces)


def store_turns(agent: Agent, ready: Sequence[ReadyTurn], *, may_wait: bool = False) -> None:
    """Writes the turns and saves the agent. With `may_wait`, a few new turns may stay out of the derived tables."""
    records, new = [each.record for each in ready], [each.record.turn for each in ready if not each.replaces]
    rewritten, replaced = [each.record for each in ready if each.replaces], [r.replaces for r in ready if r.replaces]
    # Nothing has been made from a running turn that nobody has read yet, so only its own rows are replaced.
    used = [old.turn.pk for old in replaced if not _is_bare(agent, old.turn)]
    for record in records:
        record.turn.agent = agent
    if used:
        retire_dictionaries(used)
        clear_turn_tables(agent, used)
    for record in rewritten:
        rows.update(record.turn)
    for model in (TurnBody, TurnOutputs) if replaced else ():
        rows.delete(model, turn_id=[old.turn.pk for old in replaced])
    insert_objects(Turn, new)
    _insert_parts(agent, ready)

    agent.pending_turns += [turn.pk for turn in new]
    fill_turn_tables(agent, rewritten)
    update_totals(agent, added=rewritten, removed=replaced)
    if not may_wait or len(agent.pending_turns) >= MOST_PENDING or any(map(_is_large, ready)):
        derive_pending(agent, records)
    rows.update(agent)
    _ask_for_recount(agent, replaced)
    for table in WORD_TABLES if used else ():
        table.turns_changed(used)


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
        agent.pending_turns = sorted(set(agent.pending_turns) - set(ids))
        for table in WORD_TABLES:
            table.turns_removed(agent, removed)
        agent.save()
        _ask_for_recount(agent, records)
    return removed


def _ask_for_recount(agent: Agent, removed: Sequence[TurnRecord]) -> None:
    """What a turn added to the totals is in its outline, so without that it cannot be taken out again."""
    if any(record.damage is Damage.OUTLINE for record in removed):
        signals.totals_lost.send(Agent, agent=agent)


def _insert_parts(agent: Agent, ready: Sequence[ReadyTurn]) -> None:
    frames = compress_call_texts(agent, [(r.record.turn, r.packed.call_texts) for r in ready])
    bodies = [(r.record.turn.pk, formats.NEWEST, r.packed.outline, *f) for r, f in zip(ready, frames, strict=True)]
    insert_rows(TurnBody, ("turn_id", "format", "outline", "dictionary_id", "call_texts"), bodies)
    outputs = [(r.record.turn.pk, r.packed.outputs) for r in ready if r.packed.outputs is not None]
    insert_rows(TurnOutputs, ("turn_id", "packed"), outputs)


def _is_bare(agent: Agent, turn: Turn) -> bool:
    return turn.stored_status == Status.RUNNING and turn.pk in agent.pending_turns


def _is_large(ready: ReadyTurn) -> bool:
    return len(ready.packed.call_texts) + len(ready.packed.outputs or b"") > _LARGEST_PENDING_BYTES
