"""Saves an operator's rating of a turn. A turn has one rating, so a later one replaces the earlier."""

from observatory_app.models import Rating, Turn, Watch
from observatory_app.record.remarks import clean_remark
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.search_index import index_again
from observatory_app.storage.words import Removal, WordTable, edit_columns
from observatory_app.text import limits, times
from observatory_app.text.cutting import cut
from observatory_app.text.json_text import storable


def save_rating(turn: Turn, *, rating: str, note: str, author: str, timestamp: int | None = None) -> None:
    if rating not in Rating.Value.values:
        raise ValueError(f"rating must be one of: {', '.join(Rating.Value.values)}")
    fields = {
        "value": rating,
        "note": cut(clean_remark(storable(note), turn.agent, turn.interaction_id, turn.room_id), limits.MESSAGE_CHARS),
        "author": cut(author, limits.NAME_CHARS),
        "timestamp": timestamp or times.now(),
    }
    with agent_transaction(turn.agent.uuid) as agent:
        Rating.objects.update_or_create(turn=turn, defaults=fields)
        index_again(agent, [turn.pk])
    Watch.objects.filter(agent=turn.agent_id).update(judged_at=times.now())


def remove_rating(turn: Turn) -> None:
    with agent_transaction(turn.agent.uuid) as agent:
        Rating.objects.filter(turn=turn).delete()
        index_again(agent, [turn.pk])


def _edit_notes(removal: Removal) -> int:
    noted = Rating.objects.filter(turn__agent=removal.agent).exclude(note="").select_related("turn")
    return edit_columns(
        removal,
        noted,
        ["note"],
        lambda rating: rating.turn,
        then=lambda rating: index_again(removal.agent, [rating.pk]),
    )


NOTES = WordTable([Rating], remove_words=_edit_notes)
