"""Replaces images and files with the markers that the server would make of them, so that they fill no queue."""

import re
from typing import Any

_DATA_URL = re.compile(r"data:([\w.+-]{1,40}/[\w.+-]{1,80})?(?:;[\w.=-]{1,40}){0,4};base64,([A-Za-z0-9+/_-]{16,}=*)")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]+=*")
_DATA_FIELDS = {"data", "file_data", "base64", "result"}
# A shorter text costs little to send, and may well be a word or an id.
_SHORTEST_FILE = 1000


def without_data_urls(text: str) -> str:
    if ";base64," not in text:
        return text
    return _DATA_URL.sub(lambda found: _marker(found[1] or "file", found.end(2) - found.start(2)), text)


def without_files(value: Any, place: str = "") -> Any:
    """Takes JSON data. `place` is the name of the field that holds it."""
    if isinstance(value, list):
        return [without_files(item, place) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: _file_marker(value, key, place) or without_files(item, key) for key, item in value.items()}


def _file_marker(part: dict[str, Any], key: str, place: str) -> str | None:
    if key not in _DATA_FIELDS or not isinstance(data := part[key], str) or part.get("type") == "text":
        return None
    kind = next((name for name in ("image", "audio", "video", "file") if name in f"{place} {part.get('type')}"), None)
    media_type = part.get("media_type") or part.get("mime_type") or part.get("mimeType") or kind
    if not media_type:
        return None
    if not _BASE64.fullmatch(data.replace("\n", "")):
        # Anthropic's SDK also takes a path or an open file here, and reads it itself.
        return f"[{media_type}]" if part.get("type") == "base64" else None
    return _marker(media_type, len(data)) if len(data) >= _SHORTEST_FILE else None


def _marker(media_type: object, base64_chars: int) -> str:
    size = base64_chars * 3 // 4
    shown = f"{size / 10**6:.1f} MB" if size >= 10**6 else f"{size / 1000:.0f} KB" if size >= 1000 else f"{size} bytes"
    return f"[{media_type}, {shown}]"
