"""Puts traces' spans into their turns, and joins the traces that are one turn."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID, uuid5

from observatory_app.models import Agent, Rating, Turn, WaitingSpans
from observatory_app.record.cleaning import make_draft
from observatory_app.record.drafts import Draft
from observatory_app.record.erasures import erased_among
from observatory_app.record.otlp.assemblies import Assembly
from observatory_app.record.otlp.doubles import without_doubles
from observatory_app.record.otlp.evaluations import place_evaluations
from observatory_app.record.otlp.exchanges import divide
from observatory_app.record.otlp.joining import partners_of, topics_of
from observatory_app.record.otlp.outlines import NEAREST, Outlines
from observatory_app.record.otlp.spans import Span
from observatory_app.record.otlp.turns import turn_from
from observatory_app.record.otlp.waiting import context_rows, read_waiting, rows_of
from observatory_app.record.recording import Merged, merge_drafts, store_merged
from observatory_app.storage.writes import remove_turns
from observatory_app.turns.long_forms import with_shared
from observatory_app.turns.records import TurnRecord


class Assembled(NamedTuple):
    outlines: Outlines
    assemblies: list[Assembly]
    merged: Merged
    # These are each trace's spans that belong to no turn yet.
    early: list[list[Span]]
    # The waiting spans of these traces have gone in.
    waited: Collection[str]


def assemble(agent: Agent, new: dict[str, list[Span]], waited: Collection[str]) -> Assembled:
    """Takes the new spans, and those that wait in the traces `waited`. It writes nothing."""
    traces = read_waiting(agent, waited)
    traces = traces | {trace_id: traces.get(trace_id, []) + spans for trace_id, spans in new.items()}
    outlines = Outlines(agent)
    nearby, touched, early = outlines.around(traces), [], []
    erased = erased_among(agent.uuid, [UUID(trace_id) for trace_id in traces if trace_id not in nearby])
    for trace_id, spans in traces.items():
        known = _distinct(nearby.get(trace_id, []))
        for assembly in known:
            outlines.fill(assembly)
        changed, unplaced = _sort_in(spans, known, is_erased=UUID(trace_id) in erased)
        touched += changed
        early.append(unplaced)
    assemblies = _Joiner(outlines).join(_distinct(touched))
    merged = merge_drafts(agent, [_draft(agent, assembly) for assembly in assemblies])
    return Assembled(outlines, assemblies, merged, early, waited)


def store_assembled(agent: Agent, assembled: Assembled, *, may_wait: bool = False) -> list[TurnRecord]:
    """The caller holds the agent's lock."""
    for rows in rows_of(agent, assembled.waited):
        rows.delete()
    WaitingSpans.objects.bulk_create([row for spans in assembled.early for row in context_rows(agent, spans)])
    records = {
        record.turn.interaction_id: record for record in store_merged(agent, assembled.merged, may_wait=may_wait)
    }
    drafted = zip(assembled.assemblies, assembled.merged.drafts, strict=True)
    stored = [(assembly, records[draft.stored_as].turn) for assembly, draft in drafted if draft.stored_as]
    for assembly, turn in stored:
        if assembly.absorbed:
            WaitingSpans.objects.filter(turn__in=assembly.absorbed).update(turn=turn)
            remove_turns(agent, Turn.objects.filter(pk__in=[each.pk for each in assembly.absorbed]))
    assembled.outlines.store(stored)
    place_evaluations(agent, {trace_id for assembly, _ in stored for trace_id in assembly.trace_ids})
    return list(records.values())


def _sort_in(new: list[Span], known: list[Assembly], *, is_erased: bool) -> tuple[list[Assembly], list[Span]]:
    """Divides the trace afresh, since a new span may show that one turn is two, or that two are one.

    Returns the assemblies that changed, and the spans that belong to none yet.
    """
    trace_id, new_ids = new[0].trace_id, {span.ids[0] for span in new}
    before = {assembly: _fingerprint(assembly.spans) for assembly in known}
    unplaced = {_anchor(assembly.spans): assembly for assembly in known}
    exchanges, early = divide(without_doubles([*(span for each in known for span in each.spans), *new]))
    changed: list[Assembly] = []
    for spans in exchanges:
        ids = {key for span in spans for key in span.ids}
        heirs = [unplaced.pop(anchor) for anchor in ids & unplaced.keys()]
        if len(heirs) == 1 and before[heirs[0]] == _fingerprint(spans) and ids.isdisjoint(new_ids):
            continue
        if not heirs:
            # The first exchange has its trace's id, unless that was erased and this one says whose it is.
            is_first = not (known or changed or (is_erased and any(span.user for span in spans)))
            heirs = [Assembly(trace_id if is_first else str(uuid5(UUID(trace_id), _anchor(spans))))]
        kept, *others = sorted(heirs, key=_right_to_stay, reverse=True) if len(heirs) > 1 else heirs
        for other in others:
            kept.absorb(other)
        kept.hold(spans)
        changed.append(kept)
    return changed, early


def _anchor(spans: list[Span]) -> str:
    """Returns the id of the span that a turn stays with when its exchange is divided."""
    return min(spans, key=lambda span: (span.is_shared, not span.is_step, span.kind == "other", span.start)).ids[0]


def _fingerprint(spans: list[Span]) -> set[tuple[str, bool]]:
    return {(key, span.is_shared) for span in spans for key in span.ids}


def _distinct(assemblies: list[Assembly]) -> list[Assembly]:
    return list(dict.fromkeys(each.current for each in assemblies))


class _Joiner:
    def __init__(self, outlines: Outlines) -> None:
        self._outlines = outlines
        self._by_topic: dict[int, list[Assembly]] = defaultdict(list)

    def join(self, touched: list[Assembly]) -> list[Assembly]:
        """Returns the assemblies that must be stored."""
        stored_topics = self._outlines.known_topics({topic for each in touched for topic in topics_of(each)})
        for each in sorted(touched, key=lambda assembly: assembly.start):
            assembly = each.current
            topics = topics_of(assembly)
            found = [other for topic in topics for other in self._by_topic[topic][-NEAREST:]]
            for topic in topics & stored_topics:
                found += self._outlines.near(topic, int(assembly.start))
            others = [other for other in _distinct(found) if other is not assembly]
            for partner in partners_of(assembly, others):
                assembly = self._merge(assembly, partner)
            for topic in topics:
                self._by_topic[topic].append(assembly)
        return _distinct(touched)

    def _merge(self, assembly: Assembly, other: Assembly) -> Assembly:
        self._outlines.fill(other)
        kept, absorbed = sorted((assembly, other), key=_right_to_stay, reverse=True)
        kept.absorb(absorbed)
        return kept


def _right_to_stay(assembly: Assembly) -> tuple[object, ...]:
    """A stored turn keeps its id if it can, since links and ratings lead to it."""
    turn = assembly.turn
    is_rated = bool(turn and Rating.objects.filter(turn=turn).exists())
    return is_rated, turn is not None, assembly.has_ended, -assembly.start


def _draft(agent: Agent, assembly: Assembly) -> Draft:
    draft = make_draft(with_shared(turn_from(assembly)), agent_id=agent.uuid, warn=lambda *_: None, is_sent=False)
    draft.is_assembled = True
    return draft
