"""The elizaOS plugin's ObservatoryService, in Python and over the database."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db.models import Count, QuerySet, Sum
from pydantic import ValidationError

from observatory_app import enhancers
from observatory_app.access.audit import Action, record_audit
from observatory_app.explain.report import write_report
from observatory_app.explain.sources.prompts import read_for_tracing
from observatory_app.models import ASPECT_BITS, Agent, ProviderEntry, Status, Turn
from observatory_app.models.entries import ENTRY_ORDER
from observatory_app.models.turns import has_metadata
from observatory_app.record.cleaning import make_draft
from observatory_app.record.drafts import Warn
from observatory_app.record.identities import turn_meant
from observatory_app.record.merging import is_same_output, merge
from observatory_app.record.recording import record_batch, record_drafts
from observatory_app.storage.catching_up import caught_up
from observatory_app.storage.paging import TURN_ORDER, in_chunks, newest_first
from observatory_app.storage.reads import entries_of_interaction, read_entries, with_prompts
from observatory_app.text import limits
from observatory_app.text.ids import parse_id, parse_interaction_id, parse_sender_id
from observatory_app.text.json_text import as_parsed
from observatory_app.turns.serializers import present_entry
from observatory_app.turns.shapes import BatchResult, EntryData, ProviderSummary, Summary
from observatory_app.turns.wire import LoneEntryIn, Refusal
from observatory_app.upkeep.pruning import clear_entries


class ObservatoryService:
    """One agent's provider entries. Lists are newest first; without a limit they hold every entry kept."""

    register_enhancer = staticmethod(enhancers.register_enhancer)
    unregister_enhancer = staticmethod(enhancers.unregister_enhancer)
    has_enhancer = staticmethod(enhancers.has_enhancer)

    def __init__(self, agent_id: UUID | str) -> None:
        self.agent_id = parse_id(agent_id)

    def record_turns(self, turns: Sequence[Mapping[str, Any]]) -> BatchResult:
        return record_batch(self.agent_id, [as_parsed(turn) for turn in turns])

    def record_provider_output(self, entry: Mapping[str, Any], *, warn: Warn = lambda *_: None) -> EntryData:
        """Adds an entry to its turn. Raises a ValueError that names the field if the entry is invalid."""
        raw = as_parsed(entry)
        try:
            sent = LoneEntryIn.model_validate(raw)
        except ValidationError as error:
            raise Refusal.of(error) from None
        turn = {
            "interactionId": sent.interaction_id,
            "roomId": sent.room_id,
            "agentId": raw.get("agentId"),
            "providerEntries": [raw],
        }
        draft = make_draft(turn, agent_id=self.agent_id, warn=warn)
        draft.adds_entries = True
        as_stored = merge(draft.interaction_id, [draft], None, received_at=0).entries[0]
        for record in record_drafts(self.agent_id, [draft]):
            for position, stored in enumerate(record.entries):
                if is_same_output(stored, as_stored):
                    return present_entry(record.turn, position, stored)
            raise Refusal("interactionId", f"already has the limit of {limits.TURN_ENTRIES:,} entries")
        raise Refusal("interactionId", "names a turn that an erasure has closed")

    def entry_rows(self) -> QuerySet[ProviderEntry]:
        return ProviderEntry.objects.filter(agent=self._agent())

    def get_entries(self, limit: int | None = None) -> list[EntryData]:
        return _read(self.entry_rows(), limit)

    def get_entries_by_provider(self, provider_name: str, limit: int | None = None) -> list[EntryData]:
        return _read(self.entry_rows().filter(provider_name=provider_name), limit)

    def get_enhanced_entries(self, limit: int | None = None) -> list[EntryData]:
        return _read(self.entry_rows().filter(enhanced=True), limit)

    def get_entries_by_interaction(self, interaction_id: UUID | str) -> list[EntryData]:
        return _read(entries_of_interaction(self.entry_rows(), parse_interaction_id(interaction_id)), None)

    def get_latest_entry(self, provider_name: str) -> EntryData | None:
        return next(iter(self.get_entries_by_provider(provider_name, 1)), None)

    def get_summary(self, *, metadata: Sequence[str] = ()) -> Summary:
        providers: dict[str, ProviderSummary] = {}
        aspects = dict.fromkeys(ASPECT_BITS, 0)
        rows_kept = self.entry_rows().filter(has_metadata(metadata, via="turn__"))
        groups = rows_kept.values_list("provider_name", "enhanced", "aspects")
        for name, enhanced, bits, count, tokens in groups.annotate(Count("pk"), Sum("tokens")):
            row = providers.setdefault(name, {"providerName": name, "entries": 0, "enhancedEntries": 0, "tokens": 0})
            row["entries"] += count
            row["enhancedEntries"] += count if enhanced else 0
            row["tokens"] += tokens
            for aspect, bit in ASPECT_BITS.items():
                aspects[aspect] += count if bits & bit else 0
        rows = sorted(providers.values(), key=lambda row: (-row["tokens"], row["providerName"]))
        return {
            "totalEntries": sum(row["entries"] for row in rows),
            "enhancedEntries": sum(row["enhancedEntries"] for row in rows),
            "totalTokens": sum(row["tokens"] for row in rows),
            "providerCount": len(rows),
            "providers": rows,
            "aspects": [{"aspect": aspect, "entries": count} for aspect, count in aspects.items() if count],
        }

    def get_total_tokens(self) -> int:
        return self.get_summary()["totalTokens"]

    def get_provider_count(self) -> int:
        return self.get_summary()["providerCount"]

    def clear(self, *, actor: str = "Python") -> int:
        """Empties the window of entries, and returns how many were removed. Turns stay."""
        agent = self._agent()
        deleted = clear_entries(agent)
        details = {"entries": deleted}
        record_audit(actor, Action.CLEAR, agent=agent, rows=deleted, unit="provider entry", details=details)
        return deleted

    def get_report(
        self,
        *,
        interaction_id: UUID | str | None = None,
        room_id: UUID | str | None = None,
        entity_id: UUID | str | None = None,
    ) -> str:
        """Answers "What's influencing you?" for one turn, or for a user's latest finished turn in a room."""
        turns = Turn.objects.filter(agent=self._agent())
        if room_id:
            turns = turns.filter(room_id=parse_sender_id(room_id))
        if entity_id:
            turns = turns.filter(entity_id=parse_sender_id(entity_id))
        if interaction_id:
            room, user = (parse_sender_id(each) if each else None for each in (room_id, entity_id))
            meant = turn_meant(turns, parse_interaction_id(interaction_id), room, user)
            turns = turns.filter(pk=meant.pk) if meant else turns.none()
        elif room_id and entity_id:
            turns = turns.exclude(stored_status=Status.RUNNING)
        else:
            raise ValueError("Give interactionId, or both roomId and entityId.")
        turn = newest_first(with_prompts(turns.select_related("agent")), TURN_ORDER).first()
        return write_report(read_for_tracing(turn) if turn else None)

    def _agent(self) -> Agent:
        return caught_up(self.agent_id)


def _read(rows: QuerySet[ProviderEntry], limit: int | None) -> list[EntryData]:
    if limit is not None:
        return list(read_entries(list(newest_first(rows, ENTRY_ORDER)[:limit])).values())
    return [entry for chunk in in_chunks(rows, ENTRY_ORDER, size=500) for entry in read_entries(chunk).values()]
