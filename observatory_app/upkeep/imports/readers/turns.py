"""Observatory's own turns, and the entries and table rows of elizaOS's timeline plugin."""

from typing import Any

from pydantic.alias_generators import to_snake

from observatory_app.text.json_text import BadJson, parse_json
from observatory_app.upkeep.imports.files import Item
from observatory_app.upkeep.imports.readers.base import Reader

_CONTENT_FIELDS = ("thought", "actions", "providers", "questionText", "responseText")


class Turns(Reader):
    expects = "a turn (interactionId)"

    def knows(self, value: dict[str, Any]) -> bool:
        return _has(value, "interactionId") or value.keys() - {"agentId"} == {"roomId", "scores"}

    def read(self, item: Item, place: str) -> None:
        self.intake.add_turn(item.value, place, item.chars)


class TimelineEntries(Reader):
    expects = "an entry of the timeline plugin (id, questionText)"

    def knows(self, value: dict[str, Any]) -> bool:
        has_words = _has(value, "thought", "questionText", "responseText", "providerEntries", "modelCalls")
        return has_words or _is_table_row(value)

    def read(self, item: Item, place: str) -> None:
        row = item.value
        turn = _from_table_row(row) if _is_table_row(row) else row | {"id": None, "interactionId": row.get("id")}
        self.intake.add_turn(turn, place, item.chars)


def _has(value: dict[str, Any], *names: str) -> bool:
    return any(name in value or to_snake(name) in value for name in names)


def _is_table_row(value: dict[str, Any]) -> bool:
    return "id" in value and "content" in value and _has(value, "entityId", "roomId")


def _from_table_row(row: dict[str, Any]) -> dict[str, Any]:
    content, metadata = _object(row["content"]), _object(row.get("metadata"))
    if content.keys().isdisjoint(_CONTENT_FIELDS):
        raise ValueError(f"content must have one of {', '.join(_CONTENT_FIELDS)}, as a row of the timeline plugin has")
    return {
        "interactionId": row["id"],
        **{f"{name}Id": row.get(f"{name}Id", row.get(f"{name}_id")) for name in ("agent", "entity", "room")},
        **{name: content.get(name) for name in _CONTENT_FIELDS},
        "timestamp": metadata.get("timestamp") or row.get("createdAt"),
        "tags": metadata.get("tags"),
    }


def _object(column: Any) -> dict[str, Any]:
    """Database tools often write a JSON column as a string."""
    try:
        column = parse_json(column.encode()) if isinstance(column, str) else column
    except BadJson:
        raise ValueError("content and metadata must be JSON objects") from None
    if not isinstance(column, dict | None):
        raise ValueError("content and metadata must be JSON objects")
    return column or {}
