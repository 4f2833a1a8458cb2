"""Erases one user: their turns go, and their words are scrubbed from everyone else's.

It is a job, so a server finishes one that was interrupted. Their own turns say what to look for, so those go last.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NotRequired, cast
from uuid import UUID

from django.db import OperationalError, transaction
from typing_extensions import TypedDict

from observatory_app.access.audit import Action, record_audit
from observatory_app.jobs.leases import Lease
from observatory_app.jobs.queue import enqueue
from observatory_app.jobs.tasks import task
from observatory_app.models import Agent, Erasure, Job, ProviderEntry, Turn
from observatory_app.record.erasures import remember_erased, remember_erased_rooms
from observatory_app.record.secret_marks import forget_secrets
from observatory_app.storage.catching_up import caught_up
from observatory_app.storage.compaction import remove_deleted_words
from observatory_app.storage.locks import agent_transaction, let_others_write
from observatory_app.storage.rewrites import remove_words_elsewhere, rewrite_turns
from observatory_app.storage.words import WORD_TABLES, Removal
from observatory_app.storage.writes import remove_turns
from observatory_app.text import times
from observatory_app.upkeep.pruning import TURNS_PER_STEP
from timeline_app.erasure.gathering import gather_profile, words_to_search
from timeline_app.erasure.leftovers import Found, Leftover, search_leftovers
from timeline_app.erasure.marks import keep_marks
from timeline_app.erasure.profiles import Profile
from timeline_app.erasure.scrubber import Scrubber
from timeline_app.models import ErasureRequest

_PROGRESS_SECONDS = 1
NAME_UNKNOWN = (
    "No turn of theirs is stored, so their name is no longer known, and it is neither erased nor searched for."
)


class Leftovers(TypedDict):
    """A kind is null if its words are no longer known, as when the user was erased before."""

    id: Leftover
    name: Leftover | None
    nameInOtherCase: Leftover | None
    messages: Leftover | None


class Erased(TypedDict):
    erasureId: str
    turns: int
    timelineEntries: int
    providerEntries: int
    scrubbedTurns: int
    remainingTurns: int
    leftovers: Leftovers
    replies: Leftover | None
    notice: NotRequired[str]


def agents_in_scope(agent_id: UUID | None) -> list[Agent]:
    return list(Agent.objects.filter(uuid=agent_id) if agent_id else Agent.objects.all())


def queue_erasure(request: ErasureRequest) -> Job:
    request.user_digest = Erasure.digest_of(None, cast(UUID, request.entity_id))
    with transaction.atomic():
        request.save()
        return enqueue(erase_user, request.pk, request_id=str(request.pk))


def failed_attempts(request: ErasureRequest) -> int:
    job = Job.objects.filter(key__startswith=str(request.pk)).first()
    return job.failures if job else 0


def erase_now(request: ErasureRequest, progress: Callable[[str], None] = lambda _: None) -> Erased:
    with transaction.atomic():
        lease = Lease.take_over(queue_erasure(request))
    if not lease.run(report=progress):
        raise OperationalError("the erasure lost its lock, and a server will finish it")
    request.refresh_from_db()
    return cast(Erased, request.result)


def keep_found(request: ErasureRequest, found: Found) -> None:
    """Puts a search's counts into the result, except those of kinds whose words are not known. The caller saves it."""
    keep_marks(request, found)
    for kind, leftover in found.leftovers.items():
        counts = request.result if kind == "replies" else request.result["leftovers"]
        if counts.get(kind, leftover) is not None:
            counts[kind] = leftover


def reporter(lease: Lease, request_id: str, report: Callable[[str], None] = lambda _: None) -> Callable[[str], None]:
    last_saved = 0.0

    def progress(message: str) -> None:
        nonlocal last_saved
        lease.check()
        report(message)
        if time.monotonic() - last_saved > _PROGRESS_SECONDS:
            last_saved = time.monotonic()
            with suppress(OperationalError):
                ErasureRequest.objects.filter(pk=request_id).update(progress=message)

    return progress


@task("erase", lane="store")
def erase_user(lease: Lease, request_id: str, report: Callable[[str], None] = lambda _: None) -> None:
    request, progress = ErasureRequest.objects.get(pk=request_id), reporter(lease, request_id, report)
    if request.entity_id:
        _Erasure(request, request.entity_id, progress).carry_out()
    remove_deleted_words(progress)
    ErasureRequest.objects.filter(pk=request_id).update(is_done=True, progress="")


class _Erasure:
    def __init__(self, request: ErasureRequest, entity_id: UUID, progress: Callable[[str], None]) -> None:
        self._request, self._entity_id, self._progress = request, entity_id, progress
        self._agents = agents_in_scope(request.agent_uuid)
        self._own = Turn.objects.filter(agent__in=self._agents, entity_id=entity_id)

    def carry_out(self) -> None:
        request = self._request
        if request.result is None:
            self._refuse_earlier_turns()
            self._scrub_others()
            request.save(update_fields=["result", "marks", "searched_at"])
        self._refuse_earlier_turns()
        for agent in self._agents:
            self._remove_own(agent)
        request.result["remainingTurns"], request.entity_id, request.own_id = self._own.count(), None, ""
        counts = {name: count for name, count in request.result.items() if isinstance(count, int)}
        details = {"user (hashed)": Erasure.digest_of(None, self._entity_id), **counts}
        rows = request.result["turns"]
        with transaction.atomic():
            request.save(update_fields=["result", "entity_id", "own_id"])
            record_audit(request.actor, Action.ERASE, agent=request.agent_uuid, rows=rows, details=details)

    def _refuse_earlier_turns(self) -> None:
        digest = Erasure.digest_of(self._request.agent_uuid, self._entity_id)
        Erasure.objects.update_or_create(digest=digest, defaults={"erased_at": times.now()})
        for agent in self._agents:
            # A batch that was already past its check is on disk once this lock has been had.
            with agent_transaction(agent.uuid) as locked:
                for table in WORD_TABLES:
                    table.forget_user(locked, self._entity_id)
            # A pending turn could otherwise give its room their name after the rooms' names have been scrubbed.
            caught_up(agent.uuid)

    def _scrub_others(self) -> None:
        request, turns = self._request, self._own.count()
        profile = gather_profile(self._entity_id, self._agents, request.own_id, progress=self._progress)
        words = words_to_search(profile, self._agents)
        unknown = {kind: None for kind in words if not (turns or words[kind])}
        if profile.knows_name:
            unknown.pop("nameInOtherCase", None)
        else:
            unknown |= {"name": None, "nameInOtherCase": None}
        request.result = {
            "erasureId": str(request.pk),
            "turns": turns,
            "timelineEntries": turns,
            "providerEntries": ProviderEntry.objects.filter(turn__in=self._own).count(),
            "scrubbedTurns": sum(self._scrub_agent(agent, profile) for agent in self._agents),
            "remainingTurns": turns,
            "leftovers": {kind: None for kind in unknown if kind != "replies"},
            **({"replies": None} if "replies" in unknown else {}),
            **({} if profile.knows_name else {"notice": NAME_UNKNOWN}),
        }
        others = (Turn.objects.filter(agent=agent).exclude(entity_id=self._entity_id) for agent in self._agents)
        keep_found(request, search_leftovers(words, others, self._progress))

    def _scrub_agent(self, agent: Agent, profile: Profile) -> int:
        scrubber = Scrubber(profile, agent, all_rooms=self._request.all_rooms)
        total = Turn.objects.filter(agent=agent).count()

        def progress(read: int, scrubbed: int) -> None:
            self._progress(f"{agent}: read {read:,} of {max(read, total):,} turns, and scrubbed {scrubbed:,}")

        scrubbed = rewrite_turns(agent, scrubber.scrubbed, progress)
        remove_words_elsewhere(Removal(agent, scrubber.editor_for))
        return scrubbed

    def _remove_own(self, agent: Agent) -> None:
        while True:
            with agent_transaction(agent.uuid) as locked:
                removed = remove_turns(locked, self._own.filter(agent=agent).order_by("timestamp")[:TURNS_PER_STEP])
                remember_erased(agent, [turn.interaction_id for turn in removed])
                remember_erased_rooms(agent, removed)
                forget_secrets(agent, [(turn.interaction_id, turn.room_id) for turn in removed])
            if len(removed) < TURNS_PER_STEP:
                return
            self._progress(f"{agent}: deleting their own turns")
            let_others_write()
