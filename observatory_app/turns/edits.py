"""Changes a turn's texts while keeping its sections right. Masking, cutting and erasure all work this way."""

from dataclasses import replace
from typing import Any

from observatory_app.text.edits import Editor, apply_edits, edit_value, offset_mover, texts_in
from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.records import Call, Entry, Output, Section, TurnRecord

NAME_FIELDS = ("entity_name", "room_name", "source")
MESSAGE_FIELDS = ("question_text", "thought", "response_text", "error")
LIST_FIELDS = ("actions", "executed_actions", "providers", "tags")


def edit_enhanced(value: Any, editor: Editor) -> Any:
    """Works like `edit_value`, but leaves keys and aspects alone, because they belong to the format."""
    if isinstance(value, dict):
        return {key: item if key == "aspect" else edit_enhanced(item, editor) for key, item in value.items()}
    if isinstance(value, list):
        return [edit_enhanced(item, editor) for item in value]
    return edit_value(value, editor)


def with_text(entry: Entry, text: str) -> Entry:
    if entry.output is None or text == entry.output.text:
        return entry
    was_estimated = entry.tokens == estimate_tokens(entry.output.text)
    tokens = estimate_tokens(text) if was_estimated else entry.tokens
    return replace(entry, output=entry.output._replace(text=text), text_length=len(text), tokens=tokens)


def edit_entry(entry: Entry, editor: Editor) -> Entry:
    entry = replace(entry, error=edit_value(entry.error, editor), enhanced=edit_enhanced(entry.enhanced, editor))
    if entry.output is None:
        return entry
    text, values, data = entry.output
    entry.output = Output(text, edit_value(values, editor), edit_value(data, editor))
    return with_text(entry, edit_value(text, editor))


def edit_call(call: Call, editor: Editor) -> Call:
    edits = editor(call.prompt)
    call = replace(
        call,
        system=edit_value(call.system, editor),
        response=edit_value(call.response, editor),
        error=edit_value(call.error, editor),
    )
    if edits:
        call.prompt = apply_edits(call.prompt, edits)
        call.prompt_tokens = estimate_tokens(call.prompt)
        move = offset_mover(edits)
        moved = ((section.provider_name, move(section.start), move(section.end)) for section in call.sections)
        call.sections = [
            Section(name, start, end, estimate_tokens(call.prompt[start:end]))
            for name, start, end in moved
            if start < end
        ]
    return call


def edit_record(record: TurnRecord, editor: Editor) -> None:
    for name in (*NAME_FIELDS, *MESSAGE_FIELDS, *LIST_FIELDS):
        setattr(record.turn, name, edit_value(getattr(record.turn, name), editor))
    record.entries = [edit_entry(entry, editor) for entry in record.entries]
    record.calls = [edit_call(call, editor) for call in record.calls]


def texts_of(record: TurnRecord) -> set[str]:
    """Returns every distinct text that `edit_record` would hand to its editor."""
    turn = [getattr(record.turn, name) for name in (*NAME_FIELDS, *MESSAGE_FIELDS, *LIST_FIELDS)]
    entries = [[entry.error, entry.enhanced, *(entry.output or ())] for entry in record.entries]
    calls = [[call.system, call.prompt, call.response, call.error] for call in record.calls]
    return texts_in([turn, entries, calls])


def is_changed(record: TurnRecord, stored: TurnRecord) -> bool:
    names = (*NAME_FIELDS, *MESSAGE_FIELDS, *LIST_FIELDS)
    same_fields = all(getattr(record.turn, name) == getattr(stored.turn, name) for name in names)
    return not same_fields or (record.entries, record.calls) != (stored.entries, stored.calls)
