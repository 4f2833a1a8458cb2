"""Saves the scores of whole conversations. They go with their room's last turn."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from observatory_app.models import Agent, RoomScore, Turn
from observatory_app.record.drafts import Warn
from observatory_app.record.erasures import was_room_erased
from observatory_app.record.remarks import clean_remark
from observatory_app.record.scores import note_judgement, patience_of, read_score, refuse_erased_author, replace_score
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.words import Removal, WordTable, edit_columns
from observatory_app.text import limits, times
from observatory_app.text.cutting import cut
from observatory_app.turns.wire import Refusal


def save_room_score(
    agent_id: UUID, room_id: UUID, raw: object, *, turn_time: int | None = None, warn: Warn | None = None
) -> RoomScore:
    """Raises Refusal if the score is invalid, or its room was erased.

    One that came with a turn and has no time takes that turn's, so that a history does not read as new.
    """
    sent, fields = read_score(raw)
    if sent.room_id not in (None, room_id):
        raise Refusal("roomId", f"is {sent.room_id}, but the score was sent to room {room_id}")
    with agent_transaction(agent_id, create=True) as agent:
        refuse_erased_author(agent, fields["author_id"], sent.timestamp or turn_time)
        has_turns = Turn.objects.filter(agent=agent, room_id=room_id).exists()
        if not has_turns and was_room_erased(agent_id, room_id):
            raise Refusal("roomId", "was erased with its user")
        fields["comment"] = cut(clean_remark(sent.comment or "", agent, room_id, None), limits.COMMENT_CHARS)
        fields["waits_until"] = None if has_turns else times.now() + patience_of(agent)
        subject = {"agent": agent, "room_id": room_id}
        score, is_changed = replace_score(RoomScore, subject, fields, turn_time=turn_time, warn=warn)
        if is_changed:
            note_judgement(agent.pk)
    return score


def remove_room_score(agent: Agent, room_id: UUID, *, name: str, author: str) -> bool:
    with agent_transaction(agent.uuid):
        note_judgement(agent.pk)
        return bool(RoomScore.objects.filter(agent=agent, room_id=room_id, name=name, author=author).delete()[0])


def _without_turns(scores: QuerySet[RoomScore]) -> QuerySet[RoomScore]:
    return scores.exclude(Exists(Turn.objects.filter(agent=OuterRef("agent"), room_id=OuterRef("room_id"))))


def _remove_with_rooms(agent: Agent, turns: Sequence[Turn]) -> None:
    rooms = {turn.room_id for turn in turns if turn.room_id}
    _without_turns(RoomScore.objects.filter(agent=agent, room_id__in=rooms)).delete()


def _expire() -> None:
    """A room may go on for ever, so its scores have the age limit too."""
    now = times.now()
    due = RoomScore.objects.filter(waits_until__gt=0, waits_until__lte=now).order_by()
    waited = set(due.values_list("agent", flat=True))
    for agent in Agent.objects.filter(Exists(RoomScore.objects.filter(agent=OuterRef("pk")))):
        oldest_kept = now - agent.age_limit_days * times.DAY if agent.age_limit_days else 0
        old = RoomScore.objects.filter(agent=agent, timestamp__lt=oldest_kept)
        if agent.pk in waited or old.exists():
            with agent_transaction(agent.uuid):
                old.delete()
                _without_turns(due.filter(agent=agent)).delete()
                due.filter(agent=agent).update(waits_until=None)


def _remove_authors_scores(agent: Agent, entity_id: UUID) -> None:
    RoomScore.objects.filter(agent=agent, author_id=entity_id).delete()


def _edit_scores(removal: Removal) -> int:
    worded = RoomScore.objects.filter(agent=removal.agent).exclude(comment="", author="")
    return edit_columns(
        removal, worded, ["comment", "author"], lambda score: Turn(room_id=score.room_id, timestamp=score.timestamp)
    )


ROOM_SCORES = WordTable(
    [RoomScore],
    remove_words=_edit_scores,
    forget_user=_remove_authors_scores,
    turns_removed=_remove_with_rooms,
    expire=_expire,
)
