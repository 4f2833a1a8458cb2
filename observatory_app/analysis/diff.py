"""Compares two turns' main prompts, provider by provider and line by line."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal

from django.db.models import QuerySet
from typing_extensions import TypedDict

from observatory_app.models import Turn
from observatory_app.storage.paging import TURN_ORDER, newest_first
from observatory_app.text.tokens import estimate_tokens
from observatory_app.turns.records import TurnRecord

Change = Literal["changed", "added", "removed", "reordered", "same"]
_CHANGES: list[Change] = ["changed", "added", "removed", "reordered", "same"]
_SENTENCE_BREAK = re.compile(r"(?<=[.!?]) ")
# Aligning lines takes quadratic time at worst, so longer texts are compared without regard to line order.
_ALIGNED_LINES = 2_000


class Line(TypedDict):
    change: Literal["added", "removed", "moved", "same"]
    text: str


class ProviderDiff(TypedDict):
    providerName: str
    change: Change
    tokensBefore: int
    tokensAfter: int
    lines: list[Line]


def earlier_in_room(turn: Turn) -> QuerySet[Turn]:
    if turn.room_id is None:
        return Turn.objects.none()
    in_room = Turn.objects.filter(agent=turn.agent_id, room_id=turn.room_id)
    return newest_first(in_room, TURN_ORDER, after=(turn.timestamp, turn.pk))


def diff_providers(before: TurnRecord | None, after: TurnRecord) -> list[ProviderDiff]:
    old, new = before.provider_texts() if before else {}, after.provider_texts()
    diffs = [_diff(name, old.get(name), new.get(name)) for name in new | old]
    return sorted(diffs, key=lambda diff: _CHANGES.index(diff["change"]))


def _diff(name: str, old: str | None, new: str | None) -> ProviderDiff:
    lines = [] if old == new else list(_lines(old.split("\n") if old else [], new.split("\n") if new else []))
    change: Change
    if old is None or new is None:
        change = "added" if old is None else "removed"
    elif any(line["change"] in ("added", "removed") for line in lines):
        change = "changed"
    else:
        change = "reordered" if lines else "same"
    before, after = estimate_tokens(old or ""), estimate_tokens(new or "")
    return {"providerName": name, "change": change, "tokensBefore": before, "tokensAfter": after, "lines": lines}


def _lines(old: list[str], new: list[str]) -> Iterator[Line]:
    if max(len(old), len(new)) <= _ALIGNED_LINES:
        blocks = [
            (tag == "equal", old[a:b], new[c:d]) for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes()
        ]
    else:
        blocks = [(False, old, new)]
    removed = Counter(_unordered(line) for equal, lines, _ in blocks if not equal for line in lines)
    added = Counter(_unordered(line) for equal, _, lines in blocks if not equal for line in lines)
    moved_out, moved_in = removed & added, removed & added
    for equal, old_lines, new_lines in blocks:
        for line in () if equal else old_lines:
            if not _take(moved_out, line):
                yield {"change": "removed", "text": line}
        for line in new_lines:
            yield {"change": "same" if equal else "moved" if _take(moved_in, line) else "added", "text": line}


def _take(moved: Counter[tuple[str, ...]], line: str) -> bool:
    key = _unordered(line)
    moved[key] -= 1
    return moved[key] >= 0


def _unordered(line: str) -> tuple[str, ...]:
    """Returns a key that ignores order within the line, since elizaOS shuffles listed names and bio sentences."""
    label, _, rest = line.rpartition(": ")
    names = rest.split(", ")
    if len(names) > 2 and all(name.isidentifier() for name in names):
        return (label, *sorted(names))
    return (line,) if label else tuple(sorted(_SENTENCE_BREAK.split(line)))
