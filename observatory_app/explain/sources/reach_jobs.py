"""Counts a text's reach over a whole store, part by part, and keeps the result for its page."""

from collections.abc import Sequence

from observatory_app.explain.sources.reach import Part, read_part
from observatory_app.jobs.leases import Lease
from observatory_app.jobs.queue import enqueue
from observatory_app.jobs.tasks import task
from observatory_app.models import Agent, Reach, ReachedUser, Turn
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.words import Removal, WordTable
from observatory_app.text import times
from observatory_app.text.masking import mask_text

KEPT_FOR = times.DAY
KEPT_PER_AGENT = 20
_SECONDS_PER_PART = 2


def start_reach(agent: Agent, text: str, metadata: Sequence[str] = ()) -> Reach:
    """Reads the first part at once, which in a small store is all of it."""
    text, reaches = mask_text(text), Reach.objects.filter(agent=agent)
    if under_way := reaches.filter(text=text, metadata=list(metadata), is_done=False).first():
        return under_way
    part = read_part(agent, text, seconds=_SECONDS_PER_PART, metadata=metadata)
    with agent_transaction(agent.uuid):
        oldest = reaches.order_by("-started_at").values_list("pk", flat=True)[KEPT_PER_AGENT - 1 :]
        reaches.filter(pk__in=list(oldest)).delete()
        reach = Reach.objects.create(agent=agent, text=text, metadata=list(metadata), started_at=times.now())
        _add(reach, part)
        if not reach.is_done:
            enqueue(count_reach, reach.pk, reach_id=str(reach.pk))
    return reach


@task("reach")
def count_reach(lease: Lease, reach_id: str) -> None:
    unfinished = Reach.objects.filter(pk=reach_id, is_done=False)
    while reach := unfinished.select_related("agent").first():
        lease.check()
        part = read_part(
            reach.agent, reach.text, after=tuple(reach.position), seconds=_SECONDS_PER_PART, metadata=reach.metadata
        )
        with agent_transaction(reach.agent.uuid):
            # It may have been discarded meanwhile, or taken further by another server.
            if unfinished.filter(read=reach.read).exists():
                _add(reach, part)


def _expire() -> None:
    if (expired := Reach.objects.filter(started_at__lt=times.now() - KEPT_FOR)).exists():
        expired.delete()


def _discard(removal: Removal) -> int:
    """A count is easily made again, so none is edited."""
    if not removal.dry_run:
        _discard_all(removal.agent)
    return 0


def _discard_all(agent: Agent, *_: object) -> None:
    Reach.objects.filter(agent=agent).delete()


def _add(reach: Reach, part: Part) -> None:
    still_kept = Turn.objects.filter(pk__in=[user.turn_id for user in part.users.values()])
    kept = set(still_kept.values_list("pk", flat=True))
    found = {key: user for key, user in part.users.items() if user.turn_id in kept}
    known = [*reach.users.filter(entity_id__in=found), *(reach.users.filter(entity_id=None) if None in found else ())]
    for user in known:
        user.add_earlier(found.pop(user.entity_id))
    for user in found.values():
        user.reach = reach
    ReachedUser.objects.bulk_update(
        known, ["turn", "turns", "repeated", "echoed", "acted", "first_seen"], batch_size=100
    )
    ReachedUser.objects.bulk_create(found.values())
    reach.position, reach.is_done = part.position, part.position is None
    reach.read, reach.unreadable = reach.read + part.read, reach.unreadable + part.unreadable
    reach.save()


REACHES = WordTable([Reach, ReachedUser], remove_words=_discard, forget_user=_discard_all, expire=_expire)
