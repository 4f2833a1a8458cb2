"""Changing a turn's texts while its sections stay right. Masking, cutting and erasure all work this way."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from observatory_app.records import Call, Entry, Output, Section, TurnRecord, estimate_tokens

NAME_FIELDS = ("entity_name", "room_name", "source")
MESSAGE_FIELDS = ("question_text", "thought", "response_text", "error")
LIST_FIELDS = ("actions", "executed_actions", "providers", "tags")


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str


# Returns edits in order, none overlapping.
Editor = Callable[[str], list[Edit]]


def in_order(edits: Iterable[Edit]) -> list[Edit]:
    """Sort edits, and join those that overlap."""
    joined: list[Edit] = []
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if joined and edit.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(edit.end, joined[-1].end))
        else:
            joined.append(edit)
    return joined


def apply_edits(text: str, edits: list[Edit]) -> str:
    if not edits:
        return text
    pieces, at = [], 0
    for start, end, replacement in edits:
        pieces += [text[at:start], replacement]
        at = end
    return "".join([*pieces, text[at:]])


def edit_value(value: Any, editor: Editor) -> Any:
    """Edit every string in a JSON value, keys included."""
    if isinstance(value, str):
        return apply_edits(value, editor(value))
    if isinstance(value, list):
        return [edit_value(item, editor) for item in value]
    if not isinstance(value, dict):
        return value
    edited: dict[str, Any] = {}
    for key, item in value.items():
        new_key = apply_edits(key, editor(key))
        while new_key in edited:
            new_key += "'"
        edited[new_key] = edit_value(item, editor)
    return edited


def edit_enhanced(value: Any, editor: Editor) -> Any:
    """Like `edit_value`, but keys and aspects are the format's own words, and stay."""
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
        moved = ((s.provider_name, _moved(s.start, edits), _moved(s.end, edits)) for s in call.sections)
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


def _moved(offset: int, edits: list[Edit]) -> int:
    """Where an offset lands. One inside an edit lands after its replacement."""
    shift = 0
    for start, end, replacement in edits:
        if offset <= start:
            break
        if offset < end:
            return start + shift + len(replacement)
        shift += len(replacement) - (end - start)
    return offset + shift
