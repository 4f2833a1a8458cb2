"""Saves scores, which may come before their turn, and keeps a turn's flag for a bad one."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar
from uuid import UUID

from pydantic import ValidationError

from observatory_app.models import Agent, Erasure, Score, Turn, Watch
from observatory_app.models.flags import Flag
from observatory_app.models.scores import BaseScore
from observatory_app.record.drafts import Warn
from observatory_app.record.erasures import is_scrubbed_copy, may_replace, user_erased_at
from observatory_app.record.identities import turn_meant
from observatory_app.record.remarks import clean_remark
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.words import Removal, WordTable, edit_columns
from observatory_app.text import limits, times
from observatory_app.text.cutting import cut
from observatory_app.text.ids import parse_sender_id
from observatory_app.text.masking import mask_text
from observatory_app.turns.wire import Refusal, ScoreIn

FEEDBACK = "feedback"
WAITS_FOR = 7 * times.DAY
_NOBODY = UUID(int=0)

S = TypeVar("S", bound=BaseScore)


def save_score(
    agent_id: UUID, interaction_id: UUID, raw: object, *, turn_time: int | None = None, warn: Warn | None = None
) -> Score:
    """Raises Refusal if the score is invalid, or its turn was erased.

    One that came with its turn and has no time takes the turn's, so that a history's thumbs do not read as new.
    """
    sent, fields = read_score(raw)
    with agent_transaction(agent_id, create=True) as agent:
        refuse_erased_author(agent, fields["author_id"], sent.timestamp or turn_time)
        turns = Turn.objects.filter(agent=agent).only(
            "interaction_id", "agent", "flags", "room_id", "entity_id", "timestamp"
        )
        turn = turn_meant(turns, interaction_id, sent.room_id, fields["author_id"])
        key = turn.interaction_id if turn else interaction_id
        comment = clean_remark(sent.comment or "", agent, key, turn.room_id if turn else sent.room_id)
        fields["comment"] = cut(comment, limits.COMMENT_CHARS)
        if turn is None and Erasure.objects.filter(pk=Erasure.digest_of(agent_id, key)).exists():
            raise Refusal("interactionId", "was erased with its user")
        if turn is None and sent.room_id is None and _is_room(agent, key):
            remedy = "Send a room's score to /rooms/:roomId/scores. For a turn that is still to come, give its roomId"
            raise Refusal("interactionId", f"is that of a room, and of no turn. {remedy}")
        subject = {"agent": agent, "interaction_id": key}
        score, is_changed = replace_score(Score, subject, fields | {"turn": turn}, turn_time=turn_time, warn=warn)
        if turn and is_changed:
            _mark(turn)
        elif is_changed:
            Agent.objects.filter(pk=agent.pk).update(has_waiting_scores=True)
    return score


def read_score(raw: object) -> tuple[ScoreIn, dict[str, Any]]:
    """Returns it as it was sent, and its columns. The comment is not among them, since its secrets depend on where."""
    try:
        sent = ScoreIn.model_validate(raw)
    except ValidationError as error:
        raise Refusal.of(error) from None
    name, author = (cut(mask_text(str(text)), limits.NAME_CHARS) for text in (sent.name, sent.author or ""))
    return sent, {
        "name": name,
        "value": float(sent.value),
        "is_boolean": isinstance(sent.value, bool),
        "is_bad": (name == FEEDBACK and sent.value <= 0) if sent.bad is None else sent.bad,
        "author": author,
        "author_id": parse_sender_id(author) if author.strip() else _NOBODY,
        "timestamp": sent.timestamp,
    }


def refuse_erased_author(agent: Agent, author_id: UUID, given_at: int | None) -> None:
    """A score without a time cannot be told from a retry, so it is taken only once its author has returned."""
    if (erased_at := user_erased_at(agent.uuid, author_id)) is None:
        return
    if given_at is None:
        if not Turn.objects.filter(agent=agent, entity_id=author_id, timestamp__gt=erased_at).exists():
            raise Refusal("author", "was erased, and has no turn since. If this score is new, give its timestamp")
    elif given_at <= erased_at:
        raise Refusal("author", "was erased since giving this score")


def replace_score(
    model: type[S], subject: dict[str, Any], fields: dict[str, Any], *, turn_time: int | None, warn: Warn | None
) -> tuple[S, bool]:
    """Returns the score that stands, and whether anything changed. `subject` names the turn or the room.

    A score without a time of its own takes that of the turn it came with, or else is the newest.
    """
    scores, own = model.objects, {"name": fields["name"], "author_id": fields["author_id"]}
    given_at = fields["timestamp"] or turn_time
    stored = scores.filter(**subject, **own).first()
    if stored is None:
        if scores.filter(**subject).count() >= limits.TURN_SCORES:
            raise Refusal("name", f"cannot be added, since a turn or a room has at most {limits.TURN_SCORES} scores")
        return scores.create(**subject, **fields | {"timestamp": given_at or times.now()}), True
    cause, said = "", {name: fields[name] for name in ("value", "is_boolean", "is_bad", "comment", "author")}
    if given_at and not _gives_way(stored, given_at):
        said, cause = {}, "is older than the stored one, which stays"
        if given_at == stored.timestamp:
            cause = "had an erased user's words removed, and stays as it is"
    elif not fields["timestamp"]:
        for name in ("comment", "author"):
            if is_scrubbed_copy(getattr(stored, name), said[name]):
                said[name], cause = getattr(stored, name), "had an erased user's words removed, which stay out"
    if warn and cause and any(getattr(stored, name) != fields[name] for name in ("value", "is_bad", "comment")):
        warn("scores", f"has one, {stored.name}, that {cause}")
    is_same = all(getattr(stored, name) == value for name, value in said.items())
    if is_same and (given_at or 0) <= stored.timestamp:
        return stored, False
    scores.filter(pk=stored.pk).update(**fields | said | {"timestamp": given_at or max(times.now(), stored.timestamp)})
    return scores.get(pk=stored.pk), True


def _gives_way(stored: BaseScore, given_at: int) -> bool:
    return may_replace(stored.timestamp, stored.comment + stored.author, given_at)


def listed_scores(scores: object) -> list[object]:
    """A file may give one score alone, or only names and values, as in {"solved": false}."""
    if isinstance(scores, dict) and not {"name", "value"} & scores.keys():
        return [{"name": name, "value": value} for name, value in scores.items()]
    return scores if isinstance(scores, list) else [scores]


def save_each(scores: object, save: Callable[[object], object], warn: Callable[[str, str], None]) -> None:
    """Saves those of an item of a batch or a file, and warns of each bad one."""
    for score in listed_scores(scores)[: limits.TURN_SCORES + 1]:
        try:
            save(score)
        except Refusal as refusal:
            warn("scores", f"has one that was left out: {refusal}")


def patience_of(agent: Agent) -> int:
    """Returns how long a score waits for its turn or its room."""
    return min(WAITS_FOR, agent.age_limit_days * times.DAY or WAITS_FOR)


def note_judgement(agent_key: int) -> None:
    Watch.objects.filter(agent=agent_key).update(judged_at=times.now())


def _is_room(agent: Agent, key: UUID) -> bool:
    # 32 hex digits are an id where they name a turn, and a name where they name a room.
    return Turn.objects.filter(agent=agent, room_id__in=[key, parse_sender_id(key.hex)]).exists()


def attach_waiting(agent: Agent, turns: Sequence[Turn]) -> None:
    """The caller holds the agent's lock, and has just stored these turns."""
    if agent.has_waiting_scores:
        by_id = {turn.interaction_id: turn for turn in turns}
        waiting = Score.objects.filter(agent=agent, turn=None, interaction_id__in=by_id)
        for key in set(waiting.values_list("interaction_id", flat=True)):
            Score.objects.filter(agent=agent, interaction_id=key).update(turn=by_id[key])
            _mark(by_id[key])


def give_waiting(key: UUID, turn: Turn) -> None:
    """Moves the scores that wait under another id to this turn. The caller holds the agent's lock."""
    for score in Score.objects.filter(agent=turn.agent_id, interaction_id=key, turn=None):
        rivals = Score.objects.filter(turn=turn)
        if rival := rivals.filter(name=score.name, author_id=score.author_id).first():
            if not _gives_way(rival, score.timestamp):
                score.delete()
                continue
            rival.delete()
        if rivals.count() < limits.TURN_SCORES:
            Score.objects.filter(pk=score.pk).update(turn=turn, interaction_id=turn.interaction_id)
    _mark(turn)


def _expire_waiting() -> None:
    for agent in Agent.objects.filter(has_waiting_scores=True):
        waiting = Score.objects.filter(agent=agent, turn=None)
        expired = waiting.filter(timestamp__lt=times.now() - patience_of(agent))
        if expired.exists() or not waiting.exists():
            with agent_transaction(agent.uuid):
                expired.delete()
                Agent.objects.filter(pk=agent.pk).update(has_waiting_scores=waiting.exists())


def _remove_authors_scores(agent: Agent, entity_id: UUID) -> None:
    theirs = Score.objects.filter(agent=agent, author_id=entity_id)
    scored = set(theirs.values_list("turn", flat=True))
    theirs.delete()
    for turn_id in scored - {None}:
        _mark(Turn.objects.get(pk=turn_id))


def _edit_scores(removal: Removal) -> int:
    worded = Score.objects.filter(agent=removal.agent).exclude(comment="", author="").select_related("turn")
    return edit_columns(
        removal, worded, ["comment", "author"], lambda score: score.turn or Turn(timestamp=score.timestamp)
    )


def _mark(turn: Turn) -> None:
    verdicts = list(Score.objects.filter(turn=turn).values_list("is_bad", flat=True))
    turn.flags = turn.flags & ~Flag.BAD_SCORE.value | (Flag.BAD_SCORE.value if any(verdicts) else 0)
    turn.is_scored = bool(verdicts)
    Turn.objects.filter(pk=turn.pk).update(flags=turn.flags, is_scored=turn.is_scored)
    note_judgement(turn.agent_id)


SCORES = WordTable([Score], remove_words=_edit_scores, forget_user=_remove_authors_scores, expire=_expire_waiting)
