"""Stores assemblies' outlines, and finds them again by a trace id or a topic."""

import itertools
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import fields

from django.db import connection

from observatory_app.models import Agent, TraceKey, TraceOutline, Turn
from observatory_app.record.otlp.assemblies import Assembly
from observatory_app.record.otlp.joining import LONGEST_GAP, topics_of
from observatory_app.record.otlp.marks import hash_of
from observatory_app.record.otlp.spans import Span
from observatory_app.storage import rows
from observatory_app.storage.bulk import insert_rows
from observatory_app.storage.formats.traces import read_trace_outline, write_trace_outline
from observatory_app.storage.reads import read_record, with_contents

NEAREST = 10
_MOST_OF_A_TRACE = 200
_KEYS_PER_QUERY = 5_000
_WITHIN = f"SELECT turn_id FROM {TraceKey._meta.db_table} WHERE key = %s AND timestamp BETWEEN %s AND %s"
_NEAR = (
    f"SELECT * FROM ({_WITHIN} ORDER BY timestamp DESC LIMIT {NEAREST}) AS earlier "
    f"UNION ALL SELECT * FROM ({_WITHIN} ORDER BY timestamp LIMIT {NEAREST}) AS later"
)
_OUTLINED = [each.name for each in fields(Span) if each.name not in ("content", "about")]


class Outlines:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._loaded: dict[int, Assembly] = {}

    def latest_turns(self, trace_ids: Collection[str]) -> dict[str, tuple[int, int]]:
        """Returns the key of each trace's latest turn, and the number of steps that it holds."""
        latest = {trace_id: turns[-1][1] for trace_id, turns in self._turns_of(trace_ids).items()}
        counts = (
            rows.find_values(TraceOutline, ("turn_id", "span_count"), turn_id=p) for p in _in_parts(latest.values())
        )
        steps = dict(itertools.chain.from_iterable(counts))
        return {trace_id: (turn, steps[turn]) for trace_id, turn in latest.items() if turn in steps}

    def of_trace(self, trace_id: str) -> list[Assembly]:
        return self.load([turn for _, turn in self._turns_of([trace_id]).get(trace_id, [])[-_MOST_OF_A_TRACE:]])

    def around(self, traces: dict[str, list[Span]]) -> dict[str, list[Assembly]]:
        """Of a trace's turns it returns those near these spans in time, since a session's trace may have thousands."""
        nearby = {}
        for trace_id, turns in self._turns_of(traces).items():
            starts, spans = [at for at, _ in turns], traces[trace_id]
            first = bisect_left(starts, min(span.start for span in spans))
            last = bisect_right(starts, max(span.end for span in spans))
            nearby[trace_id] = self.load([turn for _, turn in turns[max(first - NEAREST, 0) : last + 1]])
        return nearby

    def _turns_of(self, trace_ids: Collection[str]) -> dict[str, list[tuple[int, int]]]:
        """Each turn has its time and its key, in that order."""
        keys, turns = {self._key(trace_id): trace_id for trace_id in trace_ids}, defaultdict(list)
        for part in _in_parts(keys):
            for at, turn, key in sorted(rows.find_values(TraceKey, ("timestamp", "turn_id", "key"), key=part)):
                turns[keys[key]].append((at, turn))
        return turns

    def known_topics(self, topics: Iterable[int]) -> set[int]:
        return {topic for topic in topics if rows.exists(TraceKey, key=self._key(topic))}

    def near(self, topic: int, timestamp: int) -> list[Assembly]:
        key = self._key(topic)
        with connection.cursor() as cursor:
            cursor.execute(
                _NEAR, [key, timestamp - LONGEST_GAP, timestamp, key, timestamp + 1, timestamp + LONGEST_GAP]
            )
            return self.load([turn for (turn,) in cursor.fetchall()])

    def load(self, turn_ids: list[int]) -> list[Assembly]:
        if new := [key for key in turn_ids if key not in self._loaded]:
            outlines = dict(rows.find_values(TraceOutline, ("turn_id", "packed"), turn_id=new))
            for turn in rows.find(Turn, id=list(outlines)):
                trace_ids, spans = read_trace_outline(outlines[turn.pk], turn)
                self._loaded[turn.pk] = Assembly(
                    str(turn.interaction_id), trace_ids, [Span(**each) for each in spans], turn, is_filled=False
                )
        # On SQLite a turn may be deleted while this plan is made, which is then made again.
        return [self._loaded[key] for key in turn_ids if key in self._loaded]

    def fill(self, assembly: Assembly) -> None:
        if assembly.turn and not assembly.is_filled:
            assembly.fill(read_record(with_contents(Turn.objects.filter(pk=assembly.turn.pk)).get()))

    def store(self, assemblies: list[tuple[Assembly, Turn]]) -> None:
        if replaced := [turn.pk for assembly, turn in assemblies if assembly.turn]:
            for model in (TraceOutline, TraceKey):
                rows.delete(model, turn_id=replaced)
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


def _in_parts(keys: Iterable[int]) -> list[list[int]]:
    listed = list(keys)
    return [listed[at : at + _KEYS_PER_QUERY] for at in range(0, len(listed), _KEYS_PER_QUERY)]


def _packed(assembly: Assembly) -> bytes:
    """Fields are stored by name, and the empty ones are left out."""
    spans = [{name: value for name in _OUTLINED if (value := getattr(span, name))} for span in assembly.spans]
    return write_trace_outline(assembly.trace_ids, spans)
