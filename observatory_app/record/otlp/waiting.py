"""Keeps spans on disk until they go into their turn."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from uuid import UUID

from django.db.models import QuerySet, Sum
from pydantic_core import from_json, to_json

from observatory_app.models import Agent, WaitingSpans
from observatory_app.record.otlp.labels import with_party
from observatory_app.record.otlp.spans import Span, with_shared_messages
from observatory_app.record.secret_marks import Marks
from observatory_app.storage.rows import exists
from observatory_app.text import times
from observatory_app.text.attachments import data_urls_in
from observatory_app.text.edits import edit_value, texts_in
from observatory_app.text.ids import parse_sender_id
from observatory_app.text.masking import Masker

_IDS_PER_QUERY = 5_000


def waiting_row(agent: Agent, spans: list[Span], turn_id: int | None) -> WaitingSpans:
    user = next((span.user for span in spans if span.user), None)
    return WaitingSpans(
        agent=agent,
        trace_id=UUID(spans[0].trace_id),
        turn_id=turn_id,
        entity_id=user and parse_sender_id(user),
        received_at=times.now(),
        count=len(spans),
        spans=to_json(_masked(agent, spans)).decode(),
    )


def context_rows(agent: Agent, spans: list[Span]) -> list[WaitingSpans]:
    """With no turn to be scrubbed or pruned with, spans keep nothing that a user said. Each user's have a row."""
    by_user = defaultdict(list)
    for span in spans:
        if span.about or span.is_from_ai or span.is_beside or "error" in span.content:
            content = {"agent": span.content.get("agent"), "error": "error" in span.content and "The request failed."}
            by_user[span.user].append(replace(span, content={name: text for name, text in content.items() if text}))
    return [waiting_row(agent, own, None) for own in by_user.values()]


def rows_of(agent: Agent, trace_ids: Collection[str]) -> list[QuerySet[WaitingSpans]]:
    listed = list(trace_ids)
    parts = (listed[at : at + _IDS_PER_QUERY] for at in range(0, len(listed), _IDS_PER_QUERY))
    return [WaitingSpans.objects.filter(agent=agent, trace_id__in=part) for part in parts]


def waiting_counts(agent: Agent, trace_ids: Collection[str]) -> dict[str, int]:
    """Returns how many spans wait in each of these traces that has any."""
    if not exists(WaitingSpans, agent_id=agent.pk):
        return {}
    sums = (rows.values_list("trace_id").annotate(Sum("count")) for rows in rows_of(agent, trace_ids))
    return {key.hex: count for part in sums for key, count in part}


def read_waiting(agent: Agent, trace_ids: Collection[str]) -> dict[str, list[Span]]:
    # The rows are read one by one, because those of a long trace are large.
    keys = [key for rows in rows_of(agent, trace_ids) for key in rows.order_by("pk").values_list("pk", flat=True)]
    stored = (each for key in keys for each in from_json(WaitingSpans.objects.get(pk=key).spans))
    spans: dict[str, list[Span]] = defaultdict(list)
    for span in with_shared_messages(with_party(Span(**each)) for each in stored):
        spans[span.trace_id].append(span)
    return spans


def _masked(agent: Agent, spans: list[Span]) -> list[Span]:
    masker, contents = Masker(), [span.content for span in spans]
    said = [each for content in contents for each in (content, *content.get("messages", ()))]
    masker.mask_by_key([call["arguments"] for each in said for call in each.get("toolCalls", ())])
    masker.mask_by_key([content.get(name) for content in contents for name in ("arguments", "output", "settings")])
    masker.mask_by_key([span.about.get("metadata") for span in spans])
    words = edit_value([[span.content, span.about] for span in spans], data_urls_in)
    texts, trace = texts_in(words), [UUID(spans[0].trace_id)]
    marks = Marks(agent, trace)
    masker.learn(marks.found_in(texts, trace))
    if masker.scan(texts):
        words = edit_value(words, masker.edits)
        marks.add(masker.secrets, trace)
        marks.save()
    return [replace(span, content=content, about=about) for span, (content, about) in zip(spans, words, strict=True)]
