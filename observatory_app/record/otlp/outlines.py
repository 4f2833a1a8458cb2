"""Stores assemblies' outlines, and finds them again by a trace id or a topic."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import fields

from django.db.models import QuerySet

from observatory_app.models import Agent, TraceKey, TraceOutline, Turn
from observatory_app.record.otlp.assemblies import Assembly
from observatory_app.record.otlp.joining import LONGEST_GAP, topics_of
from observatory_app.record.otlp.marks import hash_of
from observatory_app.record.otlp.spans import Span
from observatory_app.storage.bulk import insert_rows
from observatory_app.storage.formats.traces import read_trace_outline, write_trace_outline
from observatory_app.storage.reads import read_record, with_contents

NEAREST = 10
_MOST_OF_A_TRACE = 200
_KEYS_PER_QUERY = 5_000
_OUTLINED = [each.name for each in fields(Span) if each.name not in ("content", "about")]


class Outlines:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._loaded: dict[int, Assembly] = {}

    def latest_turns(self, trace_ids: Collection[str]) -> dict[str, tuple[int, int]]:
        """Returns the key of each trace's latest turn, and the number of steps that it holds."""
        return {trace_id: rows[-1][1:] for trace_id, rows in self._turns_of(trace_ids).items()}

    def of_trace(self, trace_id: str) -> list[Assembly]:
        return self.load([row[1] for row in self._turns_of([trace_id]).get(trace_id, [])[-_MOST_OF_A_TRACE:]])

    def around(self, traces: dict[str, list[Span]]) -> dict[str, list[Assembly]]:
        """Of a trace's turns it returns those near these spans in time, since a session's trace may have thousands."""
        nearby = {}
        for trace_id, rows in self._turns_of(traces).items():
            starts, spans = [row[0] for row in rows], traces[trace_id]
            first = bisect_left(starts, min(span.start for span in spans))
            last = bisect_right(starts, max(span.end for span in spans))
            nearby[trace_id] = self.load([row[1] for row in rows[max(first - NEAREST, 0) : last + 1]])
        return nearby

    def _turns_of(self, trace_ids: Collection[str]) -> dict[str, list[tuple[int, int, int]]]:
        """Each turn has its time, its key and its number of steps, in that order."""
        keys, turns = {self._key(trace_id): trace_id for trace_id in trace_ids}, defaultdict(list)
        for found in _with_keys(keys):
            for key, at, turn, steps in found.order_by("timestamp").values_list(
                "key", "timestamp", "turn", "turn__trace__span_count"
            ):
                turns[keys[key]].append((at, turn, steps))
        return turns

    def known_topics(self, topics: Iterable[int]) -> set[int]:
        keys = {self._key(topic): topic for topic in topics}
        return {keys[key] for found in _with_keys(keys) for key in found.values_list("key", flat=True).distinct()}

    def near(self, topic: int, timestamp: int) -> list[Assembly]:
        rows = TraceKey.objects.filter(key=self._key(topic)).values_list("turn", flat=True)
        before = rows.filter(timestamp__range=(timestamp - LONGEST_GAP, timestamp)).order_by("-timestamp")
        after = rows.filter(timestamp__range=(timestamp + 1, timestamp + LONGEST_GAP)).order_by("timestamp")
        return self.load([*before[:NEAREST], *after[:NEAREST]])

    def load(self, turn_ids: list[int]) -> list[Assembly]:
        if new := [key for key in turn_ids if key not in self._loaded]:
            for row in TraceOutline.objects.filter(turn__in=new).select_related("turn"):
                trace_ids, spans = read_trace_outline(row.packed, row.turn)
                self._loaded[row.pk] = Assembly(
                    str(row.turn.interaction_id), trace_ids, [Span(**each) for each in spans], row.turn, is_filled=False
                )
        return [self._loaded[key] for key in turn_ids]

    def fill(self, assembly: Assembly) -> None:
        if assembly.turn and not assembly.is_filled:
            assembly.fill(read_record(with_contents(Turn.objects.filter(pk=assembly.turn.pk)).get()))

    def store(self, assemblies: list[tuple[Assembly, Turn]]) -> None:
        if replaced := [turn.pk for assembly, turn in assemblies if assembly.turn]:
            for model in (TraceOutline, TraceKey):
                model.objects.filter(turn__in=replaced).delete()
        outlines = [(turn.pk, len(assembly.calls + assembly.steps), _packed(assembly)) for assembly, turn in assemblies]
        insert_rows(TraceOutline, ("turn_id", "span_count", "packed"), outlines)
        keys = [
            (turn.pk, self._key(name), turn.timestamp)
            for assembly, turn in assemblies
            for name in (*assembly.trace_ids, *topics_of(assembly))
        ]
        insert_rows(TraceKey, ("turn_id", "key", "timestamp"), keys)

    def _key(self, name: object) -> int:
        return hash_of(str(self._agent.uuid), name)


def _with_keys(keys: Collection[int]) -> list[QuerySet[TraceKey]]:
    listed = list(keys)
    return [
        TraceKey.objects.filter(key__in=listed[at : at + _KEYS_PER_QUERY])
        for at in range(0, len(listed), _KEYS_PER_QUERY)
    ]


def _packed(assembly: Assembly) -> bytes:
    """Fields are stored by name, and the empty ones are left out."""
    spans = [{name: value for name in _OUTLINED if (value := getattr(span, name))} for span in assembly.spans]
    return write_trace_outline(assembly.trace_ids, spans)
