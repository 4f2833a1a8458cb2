"""Keeps counts by user and room up to date with each write, so that stats never read a whole timeline."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import BigIntegerField, Count, F, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Cast
from pydantic_core import to_json

from observatory_app.models import Agent, Tally, Turn
from observatory_app.models.turns import are_indexed, as_id, has_metadata
from observatory_app.storage.bulk import add_to_rows, insert_rows
from observatory_app.storage.derived import TotalsChange, TotalsTable
from observatory_app.storage.paging import in_chunks
from observatory_app.storage.rows import find
from observatory_app.storage.tallies import ALL_TIME
from observatory_app.storage.words import Removal, WordTable
from observatory_app.text import limits
from observatory_app.text.edits import edit_value
from observatory_app.text.folding import fold_loosely
from timeline_app.models import Activity, RareCount

Kind = Activity.Kind
FIELDS: dict[str, str] = {Kind.USER: "entity_id", Kind.ROOM: "room_id"}
SEQUENCE_ARROW = " → "
_SEQUENCE_LENGTH = 10
# PostgreSQL cannot index a much longer name.
_SEQUENCE_CHARS = 500
_MOST_NAMES = 300
_IDENTITY = ("agent_id", "kind", "key", "generation")


@dataclass
class _Change:
    turns: int = 0
    counts: dict[str, Counter[str]] = field(default_factory=dict)
    last_added: int = 0
    last_removed: int = 0
    name: str = ""
    named_at: int = 0


class _RareChange(NamedTuple):
    agent_id: int
    kind: str
    key: str
    generation: int
    group: str
    name: str
    turns: int


def member_key(entity_id: UUID, room_id: UUID) -> str:
    return f"{entity_id}/{room_id}"


def update_activity(totals: TotalsChange) -> None:
    added, removed = ([record.turn for record in records] for records in (totals.added, totals.removed))
    changes = _changes(added, removed)
    if not changes:
        return
    keys = [key for _, key in changes]
    candidates = find(Activity, agent_id=totals.agent.pk, kind=Kind.values, key=keys, generation=totals.generation)
    stored = {(row.kind, row.key): row for row in candidates}
    leaving = {turn.pk for turn in removed} - {turn.pk for turn in added}
    rows, emptied, rare = [], [], list[_RareChange]()
    for (kind, key), change in changes.items():
        before = stored.get((kind, key)) or Activity(name="", turns=0, last_seen=0, counts={})
        identity = (totals.agent.pk, kind, key, totals.generation)
        counts, overflow = _add_counts(before, change)
        rare += [_RareChange(*identity, *each) for each in overflow]
        if before.turns + change.turns <= 0:
            emptied.append(before.pk)
            continue
        # Nothing lists members by time, so theirs is not kept.
        last_seen = 0 if kind == Kind.MEMBER else max(before.last_seen, change.last_added)
        if kind != Kind.MEMBER and change.last_removed >= last_seen > change.last_added:
            last_seen = _last_seen(totals.counted.exclude(pk__in=leaving), kind, key)
        name = change.name if change.name and (change.named_at >= before.last_seen or not before.name) else before.name
        turns = before.turns + change.turns
        rows.append(
            (
                *identity,
                name,
                fold_loosely(name),
                turns,
                last_seen,
                to_json(counts).decode(),
                before.is_full or bool(overflow),
            )
        )
    _add_rare_counts(totals, rare)
    columns = (*_IDENTITY, "name", "folded_name", "turns", "last_seen", "counts", "is_full")
    insert_rows(Activity, columns, rows, upsert_on=_IDENTITY)
    if emptied:
        Activity.all_generations.filter(pk__in=emptied).delete()


def counts_of(activity: Activity, group: str) -> dict[str, int]:
    """Returns the number of turns that had each name of this group."""
    counts = dict(activity.counts.get(group, {}))
    if activity.is_full:
        rare = RareCount.objects.filter(agent=activity.agent_id, kind=activity.kind, key=activity.key, group=group)
        counts.update(rare.values_list("name", "turns"))
    return counts


def activities_of(agent: Agent, kind: str, metadata: Sequence[str] = ()) -> QuerySet[Any]:
    """Returns the users or rooms that have turns with this metadata. `matched` is the number of those turns."""
    rows = Activity.objects.filter(agent=agent.pk, kind=kind).defer("counts")
    if not metadata:
        return rows.annotate(matched=F("turns"))
    if are_indexed(metadata):
        own = Tally.objects.filter(has_metadata(metadata), agent=agent.pk, kind=kind, span=ALL_TIME, start=0)
        counted: QuerySet[Any] = own.filter(name=OuterRef("key")).values("name").annotate(count=Sum("turns"))
    else:
        turns = Turn.objects.filter(
            has_metadata(metadata, leads=False), agent=agent.pk, **{FIELDS[kind]: as_id(OuterRef("key"))}
        )
        counted = turns.values("agent").annotate(count=Count("pk"))
    return rows.annotate(matched=Cast(Subquery(counted.values("count")), BigIntegerField())).filter(matched__gt=0)


def recounted(activity: Activity, turns: QuerySet[Turn]) -> Activity:
    """Returns it with only these of its turns counted. Unless they are all of them, it reads each."""
    if turns.count() == activity.turns:
        return activity
    read = turns.only("timestamp", "entity_id", "entity_name", "room_id", "room_name", "actions", "providers", "labels")
    change = _changes(read.iterator(), ()).get((activity.kind, activity.key), _Change())
    own = {"agent_id": activity.agent_id, "kind": activity.kind, "key": activity.key, "name": activity.name}
    return Activity(**own, turns=change.turns, last_seen=change.last_added, counts=change.counts)


def commonest(counts: Mapping[str, int], limit: int = 10) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:limit]


def _edit_room_names(removal: Removal) -> int:
    """A room keeps the name that its latest turn gave it, even once that turn is gone."""
    named = Activity.all_generations.filter(agent=removal.agent, kind=Kind.ROOM).exclude(name="").defer("counts")
    changed = 0
    for room in itertools.chain.from_iterable(in_chunks(named, ["pk"], size=500)):
        editor = removal.editor_for(Turn(room_id=UUID(room.key), room_name=room.name, timestamp=room.last_seen))
        if (name := edit_value(room.name, editor)[: limits.NAME_CHARS]) != room.name:
            changed += 1
            if not removal.dry_run:
                named.filter(pk=room.pk).update(name=name, folded_name=fold_loosely(name))
    return changed


def _add_counts(before: Activity, change: _Change) -> tuple[dict[str, dict[str, int]], list[tuple[str, str, int]]]:
    """Returns the activity's new counts, and the changes that belong in RareCount."""
    counts = {group: dict(names) for group, names in before.counts.items()}
    room = 0 if before.is_full else _MOST_NAMES - sum(map(len, counts.values()))
    overflow = []
    for group, changes in change.counts.items():
        names = counts.setdefault(group, {})
        for name, turns in changes.items():
            if name in names or room > 0:
                room -= name not in names
                names[name] = names.get(name, 0) + turns
            elif turns:
                overflow.append((group, name, turns))
    return {group: {name: n for name, n in names.items() if n > 0} for group, names in counts.items()}, overflow


def _add_rare_counts(totals: TotalsChange, changes: list[_RareChange]) -> None:
    add_to_rows(RareCount, (*_IDENTITY, "group", "name"), ["turns"], changes)
    if lowered := [change for change in changes if change.turns < 0]:
        RareCount.all_generations.filter(
            agent=totals.agent,
            generation=totals.generation,
            kind__in=Kind.values,
            key__in={change.key for change in lowered},
            group__in={change.group for change in lowered},
            name__in={change.name for change in lowered},
            turns__lte=0,
        ).delete()


def _changes(added: Iterable[Turn], removed: Iterable[Turn]) -> dict[tuple[str, str], _Change]:
    changes: dict[tuple[str, str], _Change] = {}
    for turns, sign in ((removed, -1), (added, 1)):
        for turn in turns:
            for kind, key, name, counted in _scopes(turn):
                change = changes.get((kind, key)) or changes.setdefault((kind, key), _Change())
                change.turns += sign
                for group, names in counted.items():
                    if group not in change.counts:
                        change.counts[group] = Counter()
                    (change.counts[group].update if sign > 0 else change.counts[group].subtract)(names)
                if sign < 0:
                    change.last_removed = max(change.last_removed, turn.timestamp)
                    continue
                change.last_added = max(change.last_added, turn.timestamp)
                if name and turn.timestamp >= change.named_at:
                    change.name, change.named_at = name, turn.timestamp
    return changes


def _scopes(turn: Turn) -> Iterator[tuple[str, str, str, dict[str, set[str]]]]:
    """Yields the kind, key, display name and counted names of each Activity row that the turn belongs to.

    The counted names are sets, because an action or provider counts only once per turn.
    """
    stats_counts = {"actions": set(turn.actions), "providers": set(turn.providers)}
    sequence = SEQUENCE_ARROW.join(turn.actions[:_SEQUENCE_LENGTH])[:_SEQUENCE_CHARS]
    counts = {**stats_counts, "ran": set(turn.providers_run), "sequences": {sequence} - {""}}
    if turn.entity_id:
        yield "user", str(turn.entity_id), turn.entity_name, counts
    if turn.room_id:
        yield "room", str(turn.room_id), turn.room_name, counts
    if turn.entity_id and turn.room_id:
        yield "member", member_key(turn.entity_id, turn.room_id), "", stats_counts


def _last_seen(turns: QuerySet[Turn], kind: str, key: str) -> int:
    theirs = turns.filter(**{FIELDS[kind]: key})
    return theirs.order_by("-timestamp").values_list("timestamp", flat=True).first() or 0


ACTIVITY = TotalsTable((Activity, RareCount), update_activity)


ROOM_NAMES = WordTable([Activity], remove_words=_edit_room_names)
