"""Shortens texts, and marks where they were shortened."""

import unicodedata

from observatory_app.text.edits import Edit, apply_edits

_JOINER = "\u200d"


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else apply_edits(text, cut_middle(text, limit))


def clip(text: str | None, limit: int) -> str:
    line = " ".join((text or "")[: 4 * limit].split())
    return line if len(line) <= limit else line[:limit].rstrip() + "…"


def cut_middle(text: str, limit: int) -> list[Edit]:
    """Cuts from the middle and keeps the end, since that is where a prompt has its question."""
    if len(text) <= limit:
        return []
    mark = f"…[cut from {len(text):,} characters]…"
    room = limit - len(mark)
    start, end = room - room // 4, len(text) - room // 4
    while start > 0 and _continues_character(text, start):
        start -= 1
    while end < len(text) and _continues_character(text, end):
        end += 1
    return [Edit(start, end, mark)]


def _continues_character(text: str, at: int) -> bool:
    """Tells whether this code point belongs to the one before, as accents, skin tones and emoji parts do."""
    char = text[at]
    is_skin_tone = "\U0001f3fb" <= char <= "\U0001f3ff"
    return _JOINER in (char, text[at - 1]) or is_skin_tone or unicodedata.category(char).startswith("M")


def fair_share(lengths: list[int], total: int) -> int:
    """Returns the length to which the longest texts must be cut, so that all together fit into `total`."""
    for at, length in enumerate(sorted(lengths)):
        if length * (len(lengths) - at) > total:
            return total // (len(lengths) - at)
        total -= length
    return max(lengths, default=0)
