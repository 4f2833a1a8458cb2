"""Saves an operator's rating of a turn. A turn has one rating, so a later one replaces the earlier."""

from observatory_app import limits, times
from observatory_app.models import Rating, Turn
from observatory_app.text.cutting import cut
from observatory_app.text.edits import edit_value
from observatory_app.text.json_text import storable
from observatory_app.text.masking import Masker


def save_rating(turn: Turn, *, rating: str, note: str, author: str, timestamp: int | None = None) -> None:
    if rating not in Rating.Value.values:
        raise ValueError(f"rating must be one of: {', '.join(Rating.Value.values)}")
    fields = {
        "value": rating,
        "note": cut(edit_value(storable(note), Masker().edits), limits.MESSAGE_CHARS),
        "author": cut(author, limits.NAME_CHARS),
        "timestamp": timestamp or times.now(),
    }
    Rating.objects.update_or_create(turn=turn, defaults=fields)
