"""Images and files are neither stored nor counted as text. Each becomes a short marker with its type and size."""

import re

from observatory_app.text.edits import Edit

_DATA_URL = re.compile(r"data:([\w.+-]{1,40}/[\w.+-]{1,80})?(?:;[\w.=-]{1,40}){0,4};base64,([A-Za-z0-9+/_-]{16,}=*)")
_MEDIA = r"(?:file|(?:image|audio|video)(?:/[\w.+-]{1,80})?|(?:application|text)/[\w.+-]{1,80})"
# Without its size it could be anybody's words, unless it fills a line.
_MARKER = re.compile(rf"\[(?:{_MEDIA}, [\d.]{{1,9}} (?:MB|KB|bytes)\]|(?<![^\n]\[){_MEDIA}\]$)", re.M)


def marker(media_type: str, base64_chars: int = 0) -> str:
    size = base64_chars * 3 // 4
    if not size:
        return f"[{media_type}]"
    shown = f"{size / 10**6:.1f} MB" if size >= 10**6 else f"{size / 1000:.0f} KB" if size >= 1000 else f"{size} bytes"
    return f"[{media_type}, {shown}]"


def holds_marker(text: str) -> bool:
    return bool(_MARKER.search(text))


def data_urls_in(text: str) -> list[Edit]:
    found = _DATA_URL.finditer(text) if ";base64," in text else ()
    return [Edit(each.start(), each.end(), marker(each[1] or "file", each.end(2) - each.start(2))) for each in found]
