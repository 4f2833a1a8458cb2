"""Every turn comes in through here: it is cleaned and recorded, and then a signal starts the pruning."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple, cast
from uuid import UUID

from django.conf import settings
from django.db import connection

from observatory_app.models import Agent, DropReport, Status, Turn
from observatory_app.record.cleaning import UnknownFields, make_draft
from observatory_app.record.drafts import Draft, Warn
from observatory_app.record.erasures import Erasures, remember_erased
from observatory_app.record.identities import Identity, group_by_turn, possible_ids
from observatory_app.record.merging import merge
from observatory_app.record.pins import restore_pin
from observatory_app.record.room_scores import save_room_score
from observatory_app.record.scores import attach_waiting, save_each, save_score
from observatory_app.record.secret_marks import Marks, forget_secrets, share_secrets
from observatory_app.storage import signals
from observatory_app.storage.compaction import remove_deleted_words_soon
from observatory_app.storage.locks import planned_transaction
from observatory_app.storage.reads import find_whole_turns, read_record
from observatory_app.storage.writes import ReadyTurn, make_ready, remove_turns, store_turns
from observatory_app.text import times
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.shapes import BatchResult, TurnProblem
from observatory_app.turns.wire import Refusal

logger = logging.getLogger(__name__)

# This is under the second after which a client sends a running copy, so a quiet agent's two requests are not busy.
BUSY_WITHIN_MS = 500
_Version = tuple[object, ...]


class Merged(NamedTuple):
    drafts: list[Draft]
    marks: Marks
    # Each turn comes with the drafts that went into it.
    turns: list[tuple[list[Draft], ReadyTurn]]


def record_batch(
    agent_id: UUID, turns: Sequence[object], *, dropped: int = 0, batch_id: str = "", may_wait: bool = False
) -> BatchResult:
    """Stores the valid turns in one transaction and reports the others. `turns` must be parsed by `json_text`."""
    rejected: list[TurnProblem] = []
    warnings: list[TurnProblem] = []

    def warn_about(index: int) -> Warn:
        return lambda field, message: warnings.append({"index": index, "field": field, "message": message})

    drafts, unknown = [], UnknownFields()
    for index, raw in enumerate(turns):
        unknown.warn_once(raw, warn_about(index))
        try:
            drafts.append(make_draft(raw, agent_id=agent_id, warn=warn_about(index)))
        except Refusal as refusal:
            rejected.append({"index": index, "field": refusal.field, "message": refusal.message})
    if drafts or dropped or not turns:
        record_drafts(agent_id, drafts, dropped=dropped, batch_id=batch_id, may_wait=may_wait)
    return {"accepted": len(drafts), "rejected": rejected, "warnings": warnings}


def record_drafts(
    agent_id: UUID, drafts: list[Draft], *, dropped: int = 0, batch_id: str = "", may_wait: bool = False
) -> list[TurnRecord]:
    sent, drafts = drafts, [each for each in drafts if not each.is_only_scores]
    # On PostgreSQL the plan is made under the agent's lock. Most turns are new, and are made ready before that.
    as_new = _as_new(drafts) if connection.vendor == "postgresql" else {}
    with planned_transaction(agent_id, lambda agent: merge_drafts(agent, drafts, as_new), create=True) as (
        agent,
        merged,
    ):
        if dropped and _is_new_drop_report(agent, drafts, dropped, batch_id):
            agent.dropped_turns += dropped
        records = store_merged(agent, merged, may_wait=may_wait)
    announce(agent, records)
    _save_scores(agent_id, [draft for draft in sent if draft.is_only_scores or draft.stored_as], records)
    return records


def _save_scores(agent_id: UUID, drafts: list[Draft], records: list[TurnRecord]) -> None:
    turn_times: dict[UUID | None, int] = {each.turn.interaction_id: each.turn.timestamp for each in records}
    # In an export, each turn of a room repeats that room's scores, so only the last to bring them is kept.
    of_rooms: dict[tuple[UUID, str], Draft] = {}
    for draft in drafts:
        key, room_id = draft.stored_as or draft.interaction_id, draft.fields.get("room_id")
        if draft.scores:
            save = partial(save_score, agent_id, key, turn_time=turn_times.get(draft.stored_as), warn=draft.warn)
            save_each(draft.scores, save, draft.warn)
        if draft.room_scores and not room_id:
            draft.warn("roomScores", "needs a roomId, and was left out")
        elif draft.room_scores and room_id:
            of_rooms.pop(repeated := (room_id, repr(draft.room_scores)), None)
            of_rooms[repeated] = draft
    for (room_id, _), draft in of_rooms.items():
        turn_time = turn_times.get(draft.stored_as)
        save_room = partial(save_room_score, agent_id, room_id, turn_time=turn_time, warn=draft.warn)
        save_each(draft.room_scores, save_room, draft.warn)


def merge_drafts(agent: Agent, drafts: list[Draft], as_new: Mapping[_Version, ReadyTurn] | None = None) -> Merged:
    """Does the expensive part of recording, and writes nothing."""
    marks, received_at = share_secrets(agent, drafts), times.now()
    stored = {turn.interaction_id: turn for turn in find_whole_turns(agent, possible_ids(drafts))}
    identities = {key: Identity.of(turn) for key, turn in stored.items()}
    turns = []
    for key, copies in group_by_turn(drafts, identities, Erasures(agent.uuid, drafts).may_be_copy).items():
        turn = stored.get(key)
        if turn and turn.scrubbed and turn.is_finished:
            copies[0].warn("interactionId", "had an erased user's words removed, and stays as it is")
            continue
        ready = None if turn else (as_new or {}).get(_version(key, copies))
        if ready is None:
            old = read_record(turn) if turn else None
            ready = make_ready(merge(key, copies, old, received_at=received_at), replaces=old)
        turns.append((copies, ready))
    return Merged(drafts, marks, turns)


def store_merged(agent: Agent, merged: Merged, *, may_wait: bool = False) -> list[TurnRecord]:
    """The caller holds the agent's lock, and calls `announce` once it has committed."""
    # Waiting pays only if another write is about to come. Otherwise it would leave the work to a reader.
    is_busy = times.now() - (agent.last_contact or 0) < BUSY_WITHIN_MS
    will_write_again = is_busy or all(ready.record.turn.stored_status == Status.RUNNING for _, ready in merged.turns)
    agent.last_contact, drafts = times.now(), merged.drafts
    merged.marks.save()
    erasures = Erasures(agent.uuid, drafts)
    ready = _without_erased(agent, merged, erasures)
    if erasures.exist:
        _scrub(agent, ready)
    # An export carries the name that an operator gave, which importing it must not make the agent's own.
    names = [draft.agent_name for draft in drafts if draft.agent_name not in ("", agent.given_name)]
    agent.name = names[-1] if names else agent.name
    agent.pending_entry_limit = agent.entry_limit
    store_turns(agent, list(ready.values()), may_wait=may_wait and will_write_again)
    if erasures.exist:
        refused = (draft for draft in drafts if not draft.stored_as)
        forget_secrets(agent, [(draft.interaction_id, draft.fields.get("room_id")) for draft in refused])
    attach_waiting(agent, [each.record.turn for each in ready.values()])
    for draft in drafts:
        if draft.pin is not None and draft.stored_as in ready:
            restore_pin(ready[draft.stored_as].record.turn, draft.pin, draft.warn)
    return [each.record for each in ready.values()]


def announce(agent: Agent, records: list[TurnRecord]) -> None:
    if settings.OBSERVATORY_VERBOSE:
        _log_entries(agent, records)
    # The batch is already on disk, so a failure in pruning must not reach the sender as an error.
    signals.batch_recorded.send_robust(Agent, agent=agent)


def _as_new(drafts: list[Draft]) -> dict[_Version, ReadyTurn]:
    return {
        _version(key, copies): make_ready(merge(key, copies, None, received_at=times.now()))
        for key, copies in group_by_turn(drafts, {}).items()
    }


def _version(key: UUID, copies: list[Draft]) -> _Version:
    """A draft changes when a secret from before is found in it."""
    return key, *((id(draft), len(draft.masker.secrets)) for draft in copies)


def _without_erased(agent: Agent, merged: Merged, erasures: Erasures) -> dict[UUID, ReadyTurn]:
    kept = {}
    for copies, ready in merged.turns:
        key = ready.record.turn.interaction_id
        if erasures.refuse(ready.record.turn):
            copies[0].warn("interactionId", "was erased with its user, and is not stored again")
            # If its first part came without a user, the erasure could not know whose it was.
            was_missed = ready.replaces is not None and ready.replaces.turn.entity_id is None
            if was_missed:
                remove_turns(agent, Turn.objects.filter(pk=ready.record.turn.pk))
                remove_deleted_words_soon()
            if was_missed or copies[0].is_assembled:
                remember_erased(agent, [key])
        else:
            kept[key] = ready
            for draft in copies:
                draft.stored_as = key
    return kept


def _scrub(agent: Agent, ready: dict[UUID, ReadyTurn]) -> None:
    records = [each.record for each in ready.values()]
    for _, changed in signals.arriving_after_erasure.send(Turn, agent=agent, records=records):
        for key, record in cast(dict[UUID, TurnRecord], changed).items():
            ready[key] = make_ready(record, replaces=ready[key].replaces)


def _is_new_drop_report(agent: Agent, drafts: list[Draft], dropped: int, batch_id: str) -> bool:
    if not batch_id and not drafts:
        return True
    identity = batch_id or repr([dropped, [(draft.interaction_id, draft.status) for draft in drafts]])
    fingerprint = hashlib.sha256(identity.encode()).hexdigest()
    return DropReport.objects.get_or_create(agent=agent, fingerprint=fingerprint)[1]


def _log_entries(agent: Agent, records: list[TurnRecord]) -> None:
    for record in records:
        for entry in record.entries:
            logger.info(
                "Recorded %r (%d tokens%s) in turn %s of agent %s",
                entry.provider_name,
                entry.tokens,
                ", enhanced" if entry.enhanced else "",
                record.turn.interaction_id,
                agent.uuid,
            )
