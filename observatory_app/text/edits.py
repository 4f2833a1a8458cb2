"""Replaces parts of a text, and follows offsets through the change."""

import itertools
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

ERASED = "[erased]"


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str


# An Editor returns its edits in order, and none of them overlap.
Editor = Callable[[str], list[Edit]]


@dataclass(frozen=True)
class FieldEditor:
    """An Editor that can also replace a whole value of a JSON object, even a number, by its key."""

    edits: Editor
    edit_field: Callable[[str, Any], Any]

    def __call__(self, text: str) -> list[Edit]:
        return self.edits(text)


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
            new_key = f"{new_key} {len(edited) + 1}"
        edited[new_key] = edit_value(editor.edit_field(key, item) if isinstance(editor, FieldEditor) else item, editor)
    return edited


def texts_in(container: dict[str, Any] | list[Any], found: set[str] | None = None) -> set[str]:
    """Returns every distinct string in a JSON value, keys included."""
    found = set() if found is None else found
    if isinstance(container, dict):
        found.update(container)
    for item in container.values() if isinstance(container, dict) else container:
        if isinstance(item, str):
            found.add(item)
        elif isinstance(item, (dict, list)):
            texts_in(item, found)
    return found


def offset_mover(edits: list[Edit]) -> Callable[[int], int]:
    """Leads from an offset to its place in the edited text. One inside an edit moves to the end of its replacement."""
    starts = [edit.start for edit in edits]
    shifts = list(itertools.accumulate(len(new) - (end - start) for start, end, new in edits))

    def move(offset: int) -> int:
        last = bisect_left(starts, offset) - 1
        return offset if last < 0 else max(offset, edits[last].end) + shifts[last]

    return move
