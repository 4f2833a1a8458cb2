"""Over-long texts lose their middle, and say so."""

import unicodedata
from dataclasses import replace

from observatory_app import limits
from observatory_app.ingest.editing import (
    LIST_FIELDS,
    MESSAGE_FIELDS,
    NAME_FIELDS,
    Edit,
    apply_edits,
    edit_call,
    edit_enhanced,
    with_text,
)
from observatory_app.records import Call, Entry, TurnRecord

_JOINER = "\u200d"


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else apply_edits(text, _middle(text, limit))


def cut_record(record: TurnRecord) -> None:
    turn = record.turn
    for names, limit in ((NAME_FIELDS, limits.NAME_CHARS), (MESSAGE_FIELDS, limits.MESSAGE_CHARS)):
        for name in names:
            setattr(turn, name, cut(getattr(turn, name), limit))
    for name in LIST_FIELDS:
        setattr(turn, name, [cut(item, limits.NAME_CHARS) for item in getattr(turn, name)])
    record.entries = [_cut_entry(entry) for entry in record.entries]
    record.calls = [_cut_call(call) for call in record.calls]


def _cut_call(call: Call) -> Call:
    longest = max(map(len, (call.system, call.prompt, call.response, call.error or "")))
    return call if longest <= limits.PROMPT_CHARS else edit_call(call, lambda text: _middle(text, limits.PROMPT_CHARS))


def _cut_entry(entry: Entry) -> Entry:
    if entry.error or entry.enhanced:
        entry = replace(
            entry,
            error=entry.error and cut(entry.error, limits.MESSAGE_CHARS),
            enhanced=edit_enhanced(entry.enhanced, lambda text: _middle(text, limits.MESSAGE_CHARS)),
        )
    if entry.output and entry.text_length > limits.PROMPT_CHARS:
        return with_text(entry, cut(entry.output.text, limits.PROMPT_CHARS))
    return entry


def _middle(text: str, limit: int) -> list[Edit]:
    """The end is kept too, since that is where a prompt has its question."""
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
    """Accents, skin tones and the parts of a joined emoji belong to what stands before them."""
    char = text[at]
    is_skin_tone = "\U0001f3fb" <= char <= "\U0001f3ff"
    return _JOINER in (char, text[at - 1]) or is_skin_tone or unicodedata.category(char).startswith("M")
