"""Replaces parts of a text, and follows offsets through the change."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str


# An Editor returns its edits in order, and none of them overlap.
Editor = Callable[[str], list[Edit]]


def in_order(edits: Iterable[Edit]) -> list[Edit]:
    """Sorts the edits, and joins those that overlap."""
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
    """Edits every string in a JSON value, keys included."""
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


def moved_offset(offset: int, edits: list[Edit]) -> int:
    """Returns the offset in the edited text. An offset inside an edit moves to the end of its replacement."""
    shift = 0
    for start, end, replacement in edits:
        if offset <= start:
            break
        if offset < end:
            return start + shift + len(replacement)
        shift += len(replacement) - (end - start)
    return offset + shift
