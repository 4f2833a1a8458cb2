"""Merges drafts into the stored turn. A field that was sent replaces the stored one, and the others stay."""

from dataclasses import replace
from uuid import UUID

from observatory_app.models import Status, Turn
from observatory_app.record.drafts import Draft
from observatory_app.record.endings import settle_ending
from observatory_app.record.flags import flag_record, has_acted
from observatory_app.record.parts import add_part
from observatory_app.record.pricing import price_record
from observatory_app.record.purposes import infer_purpose
from observatory_app.record.sections.turn import section_record
from observatory_app.text import limits
from observatory_app.turns.cutting import cut_record
from observatory_app.turns.edits import edit_record
from observatory_app.turns.records import Call, Damage, Entry, TurnRecord
from observatory_app.turns.tool_runs import run_within


def merge(key: UUID, drafts: list[Draft], stored: TurnRecord | None, *, received_at: int) -> TurnRecord:
    """Returns the turn as it should now be stored, without changing `stored`."""
    if stored is None:
        turn = Turn(interaction_id=key, stored_status=Status.UNKNOWN.value)
        lone_entries = drafts[0].entries if drafts[0].adds_entries else None
        turn.timestamp = (lone_entries and lone_entries[0].timestamp) or received_at
        record = TurnRecord(turn)
    else:
        record = stored.copy()
    for draft in drafts:
        record.turn.has_waited |= record.turn.stored_status == Status.WAITING
        if record.turn.has_waited and not draft.is_assembled:
            draft = _as_resumed(draft, record.turn)
        is_outdated = draft.status == Status.RUNNING and record.turn.is_finished and not draft.is_assembled
        # A part may be overtaken by the one that ends its turn, and its steps still count.
        if is_outdated and not draft.is_part:
            continue
        if draft.masker.secrets:
            edit_record(record, draft.masker.edits)
        if not is_outdated:
            _apply_fields(record.turn, draft)
        _apply_steps(record, draft)
    for entry in record.entries:
        if entry.timestamp == record.turn.timestamp:
            entry.timestamp = None
    if not record.damage:
        section_record(record)
    for call in record.calls:
        if call.purpose_inferred and not record.damage:
            call.purpose = infer_purpose(call, record.turn.response_text)
    if not record.damage:
        settle_ending(record)
        _mark_blank(record)
        price_record(record)
        flag_record(record)
        record.turn.checked_at = None
    record.turn.active_at = _active_at(record, stored, received_at)
    # Cutting comes last, so that a provider whose text is cut out of a prompt is still known to have reached it.
    cut_record(record)
    return record


def is_same_output(entry: Entry, other: Entry) -> bool:
    if entry.step_id != other.step_id:
        return False
    if (entry.provider_name, entry.error, entry.tool_call_id) != (other.provider_name, other.error, other.tool_call_id):
        return False
    if entry.output is None or other.output is None:
        return (entry.text_length, entry.tokens) == (other.text_length, other.tokens)
    return entry.output == other.output


def _as_resumed(draft: Draft, turn: Turn) -> Draft:
    """The program that goes on after an approval seldom still has the steps from before it."""
    fields = dict(draft.fields)
    for name in fields.keys() & {"actions", "executed_actions"}:
        fields[name] = [*(each for each in getattr(turn, name) if each not in fields[name]), *fields[name]]
    if (waited := fields.get("timestamp", 0) - turn.timestamp) > 0:
        fields["timestamp"] = turn.timestamp
        fields |= {"duration_ms": waited + fields["duration_ms"]} if "duration_ms" in fields else {}
    return replace(draft, fields=fields, is_part=not draft.adds_entries)


def _active_at(record: TurnRecord, stored: TurnRecord | None, received_at: int) -> int | None:
    """A step shows life by its own time. One without a time does so by being added to a stored turn."""
    turn = record.turn
    if turn.stored_status != Status.RUNNING:
        return None
    steps: list[Call | Entry] = [*record.calls, *record.entries]
    ends = [step.started_at + (step.duration_ms or 0) for step in steps if step.started_at]
    has_grown = stored and len(steps) > len(stored.calls) + len(stored.entries)
    return int(max(ends)) if ends else received_at if has_grown else turn.active_at


def _mark_blank(record: TurnRecord) -> None:
    for entry in record.entries:
        if entry.output and entry.text_length < 10:
            entry.is_blank = entry.output.text.strip() in ("[]", "{}", "null")


def _apply_fields(turn: Turn, draft: Draft) -> None:
    for key, name, field in (("entity_id", "entity_name", "entityId"), ("room_id", "room_name", "roomId")):
        if getattr(turn, key) and draft.fields.get(key) not in (None, getattr(turn, key)):
            setattr(turn, name, "")
            if not draft.is_assembled:
                draft.warn(field, "differs from that of the stored turn with this interactionId, and replaces it")
    for name, value in draft.fields.items():
        setattr(turn, name, value)
    for name, value in draft.defaults.items():
        setattr(turn, name, getattr(turn, name) or value)
    if draft.status is not None:
        turn.stored_status, turn.status_inferred = draft.status, False
    elif turn.status_inferred or (turn.stored_status in (Status.RUNNING, Status.WAITING) and _brings_an_ending(draft)):
        turn.stored_status, turn.status_inferred = _infer_status(turn).value, True


def _apply_steps(record: TurnRecord, draft: Draft) -> None:
    if record.damage and (draft.entries is not None or draft.calls is not None):
        _forget_damaged_parts(record)
    stored = record.calls
    if draft.is_part:
        add_part(record, draft)
    else:
        if draft.adds_entries:
            _add_entries(record, draft)
        elif draft.entries is not None:
            # The vendor's own tool runs came with the calls, and stay with them.
            staying = run_within(record.calls, record.entries) if draft.calls is None else []
            record.entries = [entry.copy() for entry in draft.entries]
            record.entries += [run for run in staying if not any(is_same_output(run, each) for each in record.entries)]
        record.calls = record.calls if draft.calls is None else draft.calls
        record.agent_runs = record.agent_runs if draft.agent_runs is None else draft.agent_runs
    if draft.entries is not None or draft.calls is not None:
        _reset_sections(record, stored)


def _reset_sections(record: TurnRecord, stored: list[Call]) -> None:
    """Sections are found afresh, except those of pruned entries, for which there is no text to look for."""
    pruned = {entry.provider_name for entry in record.entries if entry.output is None}
    # Texts are known by their hashes, so that no more than one prompt is in memory at a time.
    kept = {
        hash(text): found
        for call in (stored if pruned else ())
        for text, sections, _ in call.inputs
        if (found := [section for section in sections if section.provider_name in pruned])
    }
    old = set(map(id, stored))
    record.calls = [
        replace(call, sections=[], system_sections=[]) if id(call) in old else replace(call) for call in record.calls
    ]
    for call in record.calls if kept else ():
        call.sections = call.sections or kept.get(hash(call.prompt), [])
        call.system_sections = call.system_sections or kept.get(hash(call.system), [])


def _brings_an_ending(draft: Draft) -> bool:
    return bool(draft.fields.get("response_text") or draft.fields.get("error"))


def _infer_status(turn: Turn) -> Status:
    if turn.response_text:
        return Status.RESPONDED
    if turn.error:
        return Status.FAILED
    if has_acted(turn):
        return Status.ACTED
    return Status.SILENT if turn.question_text else Status.UNKNOWN


def _forget_damaged_parts(record: TurnRecord) -> None:
    """A copy that brings entries or calls makes the turn readable again. Lost outputs then read as pruned."""
    if record.damage is Damage.PROMPTS:
        record.calls = []
    record.damage = None


def _add_entries(record: TurnRecord, draft: Draft) -> None:
    for entry in draft.entries or ():
        known = next((other for other in record.entries if is_same_output(entry, other)), None)
        if known is not None:
            known.enhanced = entry.enhanced or known.enhanced
        elif len(record.entries) < limits.TURN_ENTRIES:
            record.entries.append(entry.copy())
