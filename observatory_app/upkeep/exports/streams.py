"""Streams turns and entries as text, in constant memory. Pages, admin, API and command all export this way."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from pydantic_core import to_json

from observatory_app.explain.search.prompts import Scan
from observatory_app.models import ProviderEntry, Status, Turn
from observatory_app.models.entries import ENTRY_ORDER
from observatory_app.storage.paging import TURN_ORDER, in_chunks, oldest_first
from observatory_app.storage.reads import (
    read_entries,
    read_prompts,
    read_record,
    scores_of_rooms,
    with_contents,
    with_prompts,
)
from observatory_app.turns.long_forms import fits_written_out, is_large, present_compact, whole_in_pieces, with_shared
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.serializers import present_listed, present_room_score, present_whole
from observatory_app.turns.shapes import EntryData, RoomScoreData
from observatory_app.upkeep.exports.audit import ExportAudit
from observatory_app.upkeep.exports.spreadsheets import csv_lines, utc_time
from observatory_app.upkeep.exports.training import training_example

FORMATS = ("jsonl", "csv", "chat")
_TURN_COLUMNS = (
    *("interactionId", "agentId", "agentName", "entityId", "entityName", "roomId", "roomName", "source"),
    *("timestamp", "durationMs", "status", "error", "questionText", "thought", "responseText"),
    *("actions", "executedActions", "providers", "tags", "promptTokens"),
)
_COST_COLUMNS = ("costUsd", "estimatedCalls", "unpricedCalls", "flags")
_METRIC_COLUMNS = 5


def export_turns(
    turns: QuerySet[Turn],
    form: str,
    audit: ExportAudit | None = None,
    *,
    scan: Scan | None = None,
    thought: bool = False,
) -> Iterator[str]:
    """Exports the oldest first, so that an import stores turns of the same millisecond in the same order."""
    turns = turns.select_related("agent", "rating", "pin").prefetch_related("scores")
    if form == "chat":
        turns = turns.filter(stored_status=Status.RESPONDED).exclude(response_text="").exclude(question_text="")
    if form == "jsonl":
        turns = with_contents(turns)
    elif form == "chat" or scan:
        turns = with_prompts(turns)
    room_scores = _RoomScores()
    chunks = in_chunks(turns, TURN_ORDER, size=100, ordering=oldest_first)
    rows: Iterable[Turn] = itertools.chain.from_iterable(map(room_scores.load, chunks))
    if scan:
        rows = filter(scan.matches, rows)
    if audit:
        rows = audit.counting(rows, lambda turn: turn.agent)
    if form == "csv":
        return csv_lines(
            (
                "timeUtc",
                *_TURN_COLUMNS,
                "providersRun",
                "rating",
                "note",
                "reviewer",
                "metadata",
                *_COST_COLUMNS,
                "scores",
                "roomScores",
                "pin",
            ),
            (_turn_row(turn, room_scores(turn)) for turn in rows),
        )
    if form == "chat":
        return (_json_line(training_example(read_prompts(turn), with_thought=thought)) for turn in rows)
    return (piece for turn in rows for piece in _turn_line(read_record(turn), room_scores(turn)))


class _RoomScores:
    """Holds the scores of the rooms of the turns that are being written."""

    def load(self, turns: list[Turn]) -> list[Turn]:
        rooms = {turn.room_id for turn in turns if turn.room_id}
        self._scores = scores_of_rooms({turn.agent_id for turn in turns}, rooms)
        return turns

    def __call__(self, turn: Turn) -> list[RoomScoreData]:
        return list(map(present_room_score, self._scores[turn.agent_id, turn.room_id])) if turn.room_id else []


def _turn_line(record: TurnRecord, room_scores: list[RoomScoreData]) -> Iterator[str]:
    pieces = _turn_pieces(record)
    if room_scores:
        yield f'{{"roomScores":{_on_one_line(to_json(room_scores))},{next(pieces).removeprefix("{")}'
    yield from pieces


def _turn_pieces(record: TurnRecord) -> Iterator[str]:
    """A large turn's line comes in pieces."""
    if not fits_written_out(record):
        yield _json_line(with_shared(present_compact(record)))
    elif is_large(record):
        yield from map(_on_one_line, whole_in_pieces(record))
        yield "\n"
    else:
        yield _json_line(present_whole(record))


def export_entries(rows: QuerySet[ProviderEntry], form: str, audit: ExportAudit) -> Iterator[str]:
    kept = (
        (row.agent, found[row.pk])
        for chunk in in_chunks(
            rows.select_related(None).select_related("agent"), ENTRY_ORDER, size=200, ordering=oldest_first
        )
        for found in [read_entries(chunk)]
        for row in chunk
        if row.pk in found
    )
    entries = ((agent.uuid, entry) for agent, entry in audit.counting(kept, lambda pair: pair[0]))
    if form == "jsonl":
        return (_json_line({"agentId": agent_id, **entry}) for agent_id, entry in entries)
    header = (
        *(
            "timeUtc",
            "id",
            "agentId",
            "interactionId",
            "providerName",
            "timestamp",
            "textLength",
            "tokensEstimate",
        ),
        *(
            "runs",
            "durationMs",
            "reachedPrompt",
            "error",
            "text",
            "values",
            "data",
            "description",
            "enhanced",
        ),
        *(f"metric{number}{part}" for number in range(1, _METRIC_COLUMNS + 1) for part in ("Name", "Value")),
    )
    return csv_lines(header, itertools.starmap(_entry_row, entries))


def _json_line(value: object) -> str:
    return _on_one_line(to_json(value)) + "\n"


def _on_one_line(json: bytes) -> str:
    # These three characters are escaped because some readers treat them as line ends.
    return json.decode().replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")


def _turn_row(turn: Turn, room_scores: list[RoomScoreData]) -> list[object]:
    data: Mapping[str, Any] = present_listed(turn)
    rating_cells = [(data["review"] or {}).get(name) for name in ("rating", "note", "author")]
    return [
        utc_time(turn.timestamp),
        *(data[column] for column in _TURN_COLUMNS),
        turn.providers_run,
        *rating_cells,
        to_json(turn.metadata).decode() if turn.metadata else "",
        *(data[column] for column in _COST_COLUMNS),
        to_json(data["scores"]).decode() if data["scores"] else "",
        to_json(room_scores).decode() if room_scores else "",
        to_json(data["pin"]).decode() if data["pin"] else "",
    ]


def _entry_row(agent_id: UUID, entry: EntryData) -> list[object]:
    output, enhanced = entry["output"], entry.get("enhanced")
    metrics = enhanced.get("metrics", [])[:_METRIC_COLUMNS] if enhanced else []
    return [
        *(utc_time(entry["timestamp"]), entry["id"], agent_id, entry["interactionId"], entry["providerName"]),
        *(
            entry["timestamp"],
            output["textLength"],
            output["tokensEstimate"],
            entry["runs"],
            entry["durationMs"],
        ),
        *(entry["reachedPrompt"], entry["error"], output["text"]),
        *(to_json(value).decode() if value else "" for value in (output["values"], output["data"])),
        *((enhanced["description"], to_json(enhanced).decode()) if enhanced else ("", "")),
        *(cell for metric in metrics for cell in (metric["name"], metric["value"])),
        *[""] * 2 * (_METRIC_COLUMNS - len(metrics)),
    ]
