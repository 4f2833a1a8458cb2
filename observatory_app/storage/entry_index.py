"""The rows by which entries are listed: those of the rolling window, and the enhancements that outlast it."""

from collections.abc import Sequence

from observatory_app.models import ASPECT_BITS, Agent, Enhancement, ProviderEntry
from observatory_app.storage.bulk import insert_rows
from observatory_app.storage.derived import TurnTable
from observatory_app.turns.records import Entry, TurnRecord

_PLACE_COLUMNS = ("agent_id", "turn_id", "position", "timestamp", "provider_name", "aspects")


def _insert_entries(agent: Agent, records: Sequence[TurnRecord]) -> None:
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


def _delete_entries(agent: Agent, turn_ids: Sequence[int]) -> None:
    agent.entry_count -= ProviderEntry.objects.filter(turn__in=turn_ids).delete()[0]
    Enhancement.objects.filter(turn__in=turn_ids).delete()


def _aspects(entry: Entry) -> int:
    return sum({ASPECT_BITS[claim["aspect"]] for claim in entry.enhanced["influences"]}) if entry.enhanced else 0


ENTRY_INDEX = TurnTable(_insert_entries, _delete_entries)
