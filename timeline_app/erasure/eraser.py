"""Erases one user: their turns are deleted, and their words are scrubbed from everyone else's."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from django.db import connection, transaction
from django.db.models import QuerySet
from typing_extensions import TypedDict

from observatory_app import times
from observatory_app.audit import Action, record_audit
from observatory_app.limits import NAME_CHARS
from observatory_app.models import Agent, Erasure, ProviderEntry, Rating, Turn
from observatory_app.pruning import TURNS_PER_STEP
from observatory_app.storage.derived import drop_old_generations
from observatory_app.storage.files import compact_store
from observatory_app.storage.locks import agent_transaction, let_others_write
from observatory_app.storage.paging import TURN_ORDER, in_chunks, oldest_first
from observatory_app.storage.reads import read_record, with_contents
from observatory_app.storage.writes import make_ready, remove_turns, store_turns
from observatory_app.text.edits import edit_value
from observatory_app.text.folding import fold_loosely
from observatory_app.turns.cutting import cut_record
from observatory_app.turns.edits import LIST_FIELDS, MESSAGE_FIELDS, NAME_FIELDS, edit_record
from observatory_app.turns.records import Output, TurnRecord
from timeline_app.erasure.traces import Traces
from timeline_app.models import Activity

SURVEYED_TURNS = 2_000
_CHUNK = 100


class Erased(TypedDict):
    turns: int
    timelineEntries: int
    providerEntries: int
    scrubbedTurns: int
    remainingTurns: int


class Survey(NamedTuple):
    turns: int
    provider_entries: int
    mentioning_turns: int
    # This is true if the search for mentions stopped at an agent's newest SURVEYED_TURNS turns.
    is_partial: bool


class Eraser:
    """Erases one user from one agent, or from all agents."""

    def __init__(self, entity_id: UUID, agent_id: UUID | None = None) -> None:
        self.entity_id, self.agent_id = entity_id, agent_id
        self.agents = list(Agent.objects.filter(uuid=agent_id) if agent_id else Agent.objects.all())

    def survey(self) -> Survey:
        """Counts what there is to erase, and changes nothing. After `erase` it still knows what to look for."""
        own = self._own_turns()
        mentions, is_partial = 0, False
        for agent in self.agents:
            for number, chunk in enumerate(in_chunks(self._other_turns(agent), TURN_ORDER, size=_CHUNK)):
                if number * _CHUNK >= SURVEYED_TURNS:
                    is_partial = True
                    break
                mentions += sum(self._scrubbed(read_record(turn)) is not None for turn in chunk)
        return Survey(own.count(), ProviderEntry.objects.filter(turn__in=own).count(), mentions, is_partial)

    def erase(self, *, actor: str, progress: Callable[[str], None] = lambda _: None) -> Erased:
        """Erases the user, and is safe to run again after a failure.

        The user's own turns are deleted last, because they hold the names and messages to look for.
        """
        digest = Erasure.digest_of(self.agent_id, self.entity_id)
        Erasure.objects.update_or_create(digest=digest, defaults={"erased_at": times.now()})
        scrubbed = sum(self._scrub_others(agent, progress) for agent in self.agents)
        for agent in self.agents:
            drop_old_generations(agent)
        self._scrub_notes_and_room_names()
        entries = ProviderEntry.objects.filter(turn__in=self._own_turns()).count()
        turns = sum(self._remove_own(agent) for agent in self.agents)
        erased: Erased = {
            "turns": turns,
            "timelineEntries": turns,
            "providerEntries": entries,
            "scrubbedTurns": scrubbed,
            "remainingTurns": self._own_turns().count(),
        }
        details = {"user (hashed)": Erasure.digest_of(None, self.entity_id), **erased}
        record_audit(actor, Action.ERASE, agent=self.agent_id, rows=turns, details=details)
        if connection.vendor == "sqlite":
            progress("Rewriting the store's files")
            transaction.on_commit(compact_store)
        return erased

    @cached_property
    def _traces(self) -> Traces:
        names: set[str] = set()
        messages: set[str] = set()
        for name, question in self._own_turns().values_list("entity_name", "question_text").iterator():
            names.add(name.strip())
            messages.update(_with_lines(question))
        others = Turn.objects.filter(agent__in=self.agents).exclude(entity_id=self.entity_id)
        shared: set[str] = set()
        other_names = {agent.name for agent in self.agents}
        for name, question, user in others.values_list("entity_name", "question_text", "entity_id").iterator():
            if user:
                other_names.add(name)
                shared.update(messages.intersection([question.strip()]))
        everyone_else = "\n".join(other_names)
        shared.update(name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", everyone_else))
        shared = {part for phrase in shared for part in _with_lines(phrase)}
        return Traces(self.entity_id, names=names - {""}, messages=messages - {""}, shared=shared)

    def _own_turns(self) -> QuerySet[Turn]:
        return Turn.objects.filter(agent__in=self.agents, entity_id=self.entity_id)

    def _other_turns(self, agent: Agent) -> QuerySet[Turn]:
        return with_contents(Turn.objects.filter(agent=agent).exclude(entity_id=self.entity_id))

    def _scrubbed(self, stored: TurnRecord) -> TurnRecord | None:
        """Returns a copy of the turn without the user's traces, or None if it has none."""
        record = stored.copy()
        for entry in record.entries:
            if entry.output:
                entry.output = Output(entry.output.text, *map(self._traces.scrub_own_objects, entry.output[1:]))
        edit_record(record, self._traces.edits)
        fields = (*NAME_FIELDS, *MESSAGE_FIELDS, *LIST_FIELDS)
        same_fields = all(getattr(record.turn, name) == getattr(stored.turn, name) for name in fields)
        if same_fields and (record.entries, record.calls) == (stored.entries, stored.calls):
            return None
        record.turn.scrubbed = True
        cut_record(record)
        return record

    def _scrub_others(self, agent: Agent, progress: Callable[[str], None]) -> int:
        read = scrubbed = 0
        for chunk in in_chunks(self._other_turns(agent), TURN_ORDER, size=_CHUNK, ordering=oldest_first):
            if found := [turn.pk for turn in chunk if self._scrubbed(read_record(turn))]:
                with agent_transaction(agent.uuid) as locked:
                    # The turns are read again under the lock, because the agent may have sent a newer copy since.
                    stored = [read_record(turn) for turn in with_contents(Turn.objects.filter(pk__in=found))]
                    ready = [make_ready(new, replaces=old) for old in stored if (new := self._scrubbed(old))]
                    store_turns(locked, ready)
                scrubbed += len(ready)
            read += len(chunk)
            progress(f"{agent}: read {read:,} turns and scrubbed {scrubbed:,}")
        return scrubbed

    def _scrub_notes_and_room_names(self) -> None:
        for pk, note in list(Rating.objects.filter(turn__agent__in=self.agents).values_list("pk", "note")):
            if (scrubbed := edit_value(note, self._traces.edits)) != note:
                Rating.objects.filter(pk=pk).update(note=scrubbed)
        rooms = Activity.all_generations.filter(agent__in=self.agents, kind=Activity.Kind.ROOM)
        for pk, name in list(rooms.values_list("pk", "name")):
            if (scrubbed := edit_value(name, self._traces.edits)[:NAME_CHARS]) != name:
                rooms.filter(pk=pk).update(name=scrubbed, folded_name=fold_loosely(scrubbed))

    def _remove_own(self, agent: Agent) -> int:
        total = 0
        while True:
            with agent_transaction(agent.uuid) as locked:
                removed = remove_turns(locked, self._own_turns().filter(agent=agent)[:TURNS_PER_STEP])
                digests = (Erasure.digest_of(agent.uuid, turn.interaction_id) for turn in removed)
                Erasure.objects.bulk_create((Erasure(digest, times.now()) for digest in digests), ignore_conflicts=True)
            total += len(removed)
            if len(removed) < TURNS_PER_STEP:
                return total
            let_others_write()


def _with_lines(message: str) -> Iterator[str]:
    """Yields the message and each of its lines, because a chat history may hold it in either form."""
    yield message.strip()
    yield from map(str.strip, message.splitlines())
