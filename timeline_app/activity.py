"""Keeps counts by user and room up to date with each write, so that stats never read a whole timeline."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import QuerySet
from pydantic_core import to_json

from observatory_app.models import Turn
from observatory_app.storage.bulk import insert_rows
from observatory_app.storage.derived import TotalsChange, TotalsTable
from observatory_app.text.folding import fold_loosely
from timeline_app.models import Activity

Kind = Activity.Kind
SEQUENCE_ARROW = " → "
_SEQUENCE_LENGTH = 10
_IDENTITY = ("agent_id", "kind", "key", "generation")


@dataclass
class _Change:
    turns: int = 0
    counts: dict[str, Counter[str]] = field(default_factory=dict)
    last_added: int = 0
    last_removed: int = 0
    name: str = ""
    named_at: int = 0


def member_key(entity_id: UUID, room_id: UUID) -> str:
    return f"{entity_id}/{room_id}"


def update_activity(totals: TotalsChange) -> None:
    added, removed = ([record.turn for record in records] for records in (totals.added, totals.removed))
    changes = _changes(added, removed)
    if not changes:
        return
    activities = Activity.all_generations.filter(agent=totals.agent, generation=totals.generation)
    candidates = activities.filter(kind__in=Kind.values, key__in=[key for _, key in changes])
    stored = {(row.kind, row.key): row for row in candidates}
    leaving = {turn.pk for turn in removed} - {turn.pk for turn in added}
    rows, emptied = [], []
    for (kind, key), change in changes.items():
        before = stored.get((kind, key)) or Activity(name="", turns=0, last_seen=0, counts={})
        if before.turns + change.turns <= 0:
            emptied.append(before.pk)
            continue
        # Nothing lists members by time, so theirs is not kept.
        last_seen = 0 if kind == Kind.MEMBER else max(before.last_seen, change.last_added)
        if kind != Kind.MEMBER and change.last_removed >= last_seen > change.last_added:
            last_seen = _last_seen(totals.counted.exclude(pk__in=leaving), kind, key)
        name = change.name if change.name and (change.named_at >= before.last_seen or not before.name) else before.name
        for group, counts in before.counts.items():
            change.counts.setdefault(group, Counter()).update(counts)
        counts_json = to_json({group: +counts for group, counts in change.counts.items()}).decode()
        identity = (totals.agent.pk, kind, key, totals.generation)
        rows.append((*identity, name, fold_loosely(name), before.turns + change.turns, last_seen, counts_json))
    columns = (*_IDENTITY, "name", "folded_name", "turns", "last_seen", "counts")
    insert_rows(Activity, columns, rows, upsert_on=_IDENTITY)
    if emptied:
        activities.filter(pk__in=emptied).delete()


def _changes(added: Sequence[Turn], removed: Sequence[Turn]) -> dict[tuple[str, str], _Change]:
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
    sequence = SEQUENCE_ARROW.join(turn.actions[:_SEQUENCE_LENGTH])
    counts = {**stats_counts, "ran": set(turn.providers_run), "sequences": {sequence} - {""}}
    if turn.entity_id:
        yield "user", str(turn.entity_id), turn.entity_name, counts
    if turn.room_id:
        yield "room", str(turn.room_id), turn.room_name, counts
    if turn.entity_id and turn.room_id:
        yield "member", member_key(turn.entity_id, turn.room_id), "", stats_counts


def _last_seen(turns: QuerySet[Turn], kind: str, key: str) -> int:
    theirs = turns.filter(**{"entity_id" if kind == Kind.USER else "room_id": key})
    return theirs.order_by("-timestamp").values_list("timestamp", flat=True).first() or 0


ACTIVITY = TotalsTable(Activity, update_activity)
