"""Shows an erasure's leftovers, and removes those that an operator chooses."""

from collections.abc import Callable
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import QuerySet

from observatory_app.access.audit import Action, record_audit
from observatory_app.jobs.leases import Lease
from observatory_app.jobs.queue import enqueue
from observatory_app.jobs.tasks import task
from observatory_app.models import Agent, Erasure, Turn
from observatory_app.storage.compaction import remove_deleted_words
from observatory_app.storage.rewrites import remove_words_elsewhere, rewrite_turns
from observatory_app.storage.words import Removal
from observatory_app.text.edits import ERASED, Edit, Editor, in_order
from observatory_app.turns.records import TurnRecord
from timeline_app.erasure.eraser import agents_in_scope, keep_found, reporter
from timeline_app.erasure.leftovers import (
    KINDS,
    Kind,
    Leftover,
    LeftoverTurn,
    Search,
    search_leftovers,
    searched_records,
    searched_text,
)
from timeline_app.erasure.marks import recall_words
from timeline_app.erasure.preview import Sample, sample_of
from timeline_app.erasure.scrubber import as_scrubbed, erase_from
from timeline_app.models import ErasureRequest


class Shown(NamedTuple):
    kind: Kind
    # This is None if the words were no longer known, and so were not searched for.
    found: Leftover | None
    samples: list[Sample]


def show_leftovers(request: ErasureRequest) -> list[Shown]:
    turns = Turn.objects.filter(agent__in=agents_in_scope(request.agent_uuid))
    search, shown = Search(recall_words(request, turns, thorough=False)), []
    # An erasure by an earlier release did not search for replies.
    counted = request.result["leftovers"] | {kind: request.result[kind] for kind in request.result.keys() & KINDS}
    for kind, found in ((kind, counted[kind]) for kind in KINDS if kind in counted):
        records = searched_records(_listed(turns, found["examples"] if found else []))
        shown.append(Shown(kind, found, [_sample(record, search, kind) for record in records]))
    return shown


def queue_cleaning(request: ErasureRequest, kind: Kind, turns: list[int] | None, actor: str) -> bool:
    """With `turns` of None, the words go from every turn. It says whether the erasure was idle and still knew them."""
    with transaction.atomic():
        idle = ErasureRequest.objects.filter(pk=request.pk, is_done=True, marks__isnull=False)
        if not idle.update(is_done=False):
            return False
        key = f"{request.pk} {uuid4()}"
        enqueue(clean_leftovers, key, request_id=str(request.pk), kind=kind, turns=turns, actor=actor)
    return True


@task("clean-leftovers", lane="store")
def clean_leftovers(lease: Lease, request_id: str, kind: Kind, turns: list[int] | None, actor: str) -> None:
    request, progress = ErasureRequest.objects.get(pk=request_id), reporter(lease, request_id)
    agents = agents_in_scope(request.agent_uuid)
    words = recall_words(request, Turn.objects.filter(agent__in=agents), thorough=True)
    returned = _returned_user(request, agents)
    cleaner = _Cleaner(Search(words), kind, turns, returned)
    changed = sum(cleaner.clean(agent, progress) for agent in agents)
    others = (Turn.objects.filter(agent=agent).exclude(entity_id__in=returned) for agent in agents)
    keep_found(request, search_leftovers(words, others, progress))
    with transaction.atomic():
        request.save(update_fields=["result", "marks", "searched_at"])
        details = {"user (hashed)": request.user_digest, "leftovers": kind}
        record_audit(actor, Action.ERASE, agent=request.agent_uuid, rows=changed, details=details)
    remove_deleted_words(progress)
    ErasureRequest.objects.filter(pk=request_id).update(is_done=True, progress="")


class _Cleaner:
    def __init__(self, search: Search, kind: Kind, turns: list[int] | None, spared_users: list[UUID]) -> None:
        self._search, self._kind, self._turns, self._spared_users = search, kind, turns, spared_users
        self._rooms = set(Turn.objects.filter(pk__in=turns or ()).values_list("room_id", flat=True)) - {None}

    def clean(self, agent: Agent, progress: Callable[[str], None]) -> int:
        remove_words_elsewhere(Removal(agent, self._editor_for))
        return rewrite_turns(agent, self._cleaned, lambda read, _: progress(f"{agent}: read {read:,} turns"))

    def _cleaned(self, stored: TurnRecord) -> TurnRecord | None:
        if not (self._is_chosen(stored.turn) and self._edits(searched_text(stored))):
            return None
        record = stored.copy()
        erase_from(record, self._edits, self._is_erased_number, names=self._edits)
        record.turn.entity_name = stored.turn.entity_name
        return as_scrubbed(record, stored)

    def _is_chosen(self, turn: Turn) -> bool:
        """A room's name is edited as if it were about a turn of that room that is not stored."""
        if turn.entity_id in self._spared_users:
            return False
        return self._turns is None or (turn.pk in self._turns if turn.pk else turn.room_id in self._rooms)

    def _editor_for(self, turn: Turn) -> Editor:
        return self._edits if self._is_chosen(turn) else lambda _: []

    def _edits(self, text: str) -> list[Edit]:
        return in_order(Edit(*span, ERASED) for kind, span in self._search.finds(text) if kind == self._kind)

    def _is_erased_number(self, _: str, value: Any) -> bool:
        return type(value) is int and bool(self._edits(str(value)))


def _returned_user(request: ErasureRequest, agents: list[Agent]) -> list[UUID]:
    """If the user has come back, their new turns are no leftovers."""
    users = Turn.objects.filter(agent__in=agents).exclude(entity_id=None).values_list("entity_id", flat=True)
    return [each for each in users.distinct() if each and Erasure.digest_of(None, each) == request.user_digest]


def _listed(turns: QuerySet[Turn], examples: list[LeftoverTurn]) -> QuerySet[Turn]:
    listed = turns.none()
    for each in examples:
        listed |= turns.filter(agent__uuid=each["agentId"], interaction_id=each["interactionId"])
    return listed


def _sample(record: TurnRecord, search: Search, kind: Kind) -> Sample:
    text = searched_text(record)
    span = next((span for found, span in search.finds(text) if found == kind), None)
    return sample_of(record.turn, text, span) if span else Sample(record.turn, "", "", "")
