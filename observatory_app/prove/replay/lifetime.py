"""A replay's results go with their turns, and with the words that must be removed."""

from collections.abc import Iterator
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from observatory_app.models import Agent, Replay, ReplayedTurn, Turn
from observatory_app.storage.paging import in_chunks
from observatory_app.storage.reads import read_prompts, with_prompts
from observatory_app.storage.words import Removal, WordTable
from observatory_app.text.json_parts import leaves_of
from observatory_app.turns.fingerprints import fingerprint

_ITS_TURNS = ReplayedTurn.objects.filter(replay=OuterRef("pk"))


def replays_of(agent: Agent) -> QuerySet[Replay]:
    return Replay.objects.filter(Exists(_ITS_TURNS), agent=agent)


def discard_empty() -> None:
    if (empty := Replay.objects.filter(~Exists(_ITS_TURNS))).exists():
        empty.delete()


def _discard_outdated(turn_ids: list[int]) -> None:
    """Deletes the results of turns that were scrubbed, masked or changed."""
    replayed = set(ReplayedTurn.objects.filter(turn__in=turn_ids).values_list("turn", flat=True))
    for turn in with_prompts(Turn.objects.filter(pk__in=replayed)):
        rows = ReplayedTurn.objects.filter(turn=turn)
        (rows if turn.scrubbed else rows.exclude(fingerprint=fingerprint(read_prompts(turn)))).delete()


def _discard_users_replays(agent: Agent, entity_id: UUID) -> None:
    """The edit and the checks of a replay of one user's turns may be their words."""
    Replay.objects.filter(~Exists(_ITS_TURNS.exclude(turn__entity_id=entity_id)), agent=agent).delete()


def _discard_with_words(removal: Removal) -> int:
    """An edited result would no longer be what the model said, so it goes instead."""
    agent, editor_for, dry_run = removal
    discarded = 0
    for replay in Replay.objects.filter(agent=agent):
        asked = set(_values_in(replay.trial))
        holding, holds_itself = [], False
        for chunk in in_chunks(replay.turns.select_related("turn"), ["pk"], size=100):
            for row in chunk:
                editor = editor_for(row.turn)
                holds_itself = holds_itself or any(map(editor, asked))
                written = [[call["text"], call["tool_calls"]] for call in row.finished_calls.values()]
                if any(map(editor, set(_values_in([row.calls, row.pin_checks, written])))):
                    holding.append(row.pk)
        doomed = Replay.objects.filter(pk=replay.pk) if holds_itself else replay.turns.filter(pk__in=holding)
        discarded += holds_itself or len(holding)
        if (holds_itself or holding) and not dry_run:
            doomed.delete()
    return discarded


def _values_in(stored: object) -> Iterator[str]:
    """Our own keys are left out, since a user may be called "New"."""
    return (value for _, value in leaves_of(stored) if isinstance(value, str))


REPLAYS = WordTable(
    [Replay, ReplayedTurn],
    remove_words=_discard_with_words,
    forget_user=_discard_users_replays,
    turns_changed=_discard_outdated,
    expire=discard_empty,
)
