"""An operator's verdict on a turn. A turn has one; a later one replaces it."""

from observatory_app import limits, times
from observatory_app.ingest.cutting import cut
from observatory_app.ingest.editing import edit_value
from observatory_app.ingest.json_text import storable
from observatory_app.ingest.masking import Masker
from observatory_app.models import Turn
from timeline_app.models import Review
from timeline_app.shapes import ReviewData


def save_review(turn: Turn, *, rating: str, note: str, author: str, timestamp: int | None = None) -> None:
    if rating not in Review.Rating.values:
        raise ValueError(f"rating must be one of: {', '.join(Review.Rating.values)}")
    fields = {
        "rating": rating,
        "note": cut(edit_value(storable(note), Masker().edits), limits.MESSAGE_CHARS),
        "author": cut(author, limits.NAME_CHARS),
        "timestamp": timestamp or times.now(),
    }
    Review.objects.update_or_create(turn=turn, defaults=fields)


def present_review(turn: Turn) -> ReviewData | None:
    if not hasattr(turn, "review"):
        return None
    review = turn.review
    return {
        "rating": review.rating,
        "note": review.note,
        "author": review.author,
        "timestamp": review.timestamp,
    }
