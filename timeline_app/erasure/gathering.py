"""Gathers what the store knows of a user, for an erasure or its preview."""

import itertools
from collections.abc import Callable, Iterator
from uuid import UUID

from django.db.models import QuerySet

from observatory_app.models import Agent, Erasure, Turn
from observatory_app.models.visibility import seeing_every_agent
from observatory_app.storage.paging import TURN_ORDER, in_chunks, newest_first, oldest_first
from observatory_app.text.ids import parse_sender_id
from timeline_app.erasure.leftovers import SHORTEST_MESSAGE, Words, searched_records, searched_text, searched_texts
from timeline_app.erasure.lines import IdReader
from timeline_app.erasure.marks import recall_words
from timeline_app.erasure.own_ids import find_own_id, is_distinct, is_made_from_own_id
from timeline_app.erasure.profiles import Profile, with_lines
from timeline_app.models import ErasureRequest

# Every turn lists all of a user's names, so a few are enough.
_TURNS_READ_FOR_NAMES = 20


def earlier_erasures(entity_id: UUID) -> QuerySet[ErasureRequest]:
    """The latest comes first."""
    done = ErasureRequest.objects.filter(user_digest=Erasure.digest_of(None, entity_id), result__isnull=False)
    return done.order_by("-searched_at")


def gather_profile(
    entity_id: UUID,
    agents: list[Agent],
    own_id: str = "",
    *,
    most_turns: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Profile:
    """With `most_turns`, no more than so many are searched for the sender's own id."""
    turns = Turn.objects.filter(agent__in=agents)
    own = turns.filter(entity_id=entity_id)
    profile = Profile.from_turns(entity_id, own)
    for name in _names_beside_id(entity_id, own):
        profile.add_name(name)
    # Any erasure's marks count, in the preview as in the job. They only point at words in these agents' turns.
    with seeing_every_agent():
        marked = earlier_erasures(entity_id).filter(marks__isnull=False)
    for earlier in marked:
        for kind, words in recall_words(earlier, turns, thorough=most_turns is None).items():
            profile.left_earlier.setdefault(kind, set()).update(words)
    for name in profile.left_earlier.get("name", ()):
        profile.add_name(name, is_part=" " not in name)

    def texts() -> Iterator[list[str]]:
        yield list(profile.names)
        records = itertools.chain(searched_records(own), searched_records(turns.exclude(entity_id=entity_id)))
        for read, record in enumerate(itertools.islice(records, most_turns), 1):
            progress(f"Searched {read:,} turns for the id that the agent sent")
            yield searched_texts(record)

    if not own_id and is_made_from_own_id(entity_id):
        own_id = find_own_id(entity_id, texts())
    if own_id and parse_sender_id(own_id) == entity_id:
        profile.own_id = own_id
        if not is_distinct(own_id):
            profile.add_name(own_id)
    return profile


def words_to_search(profile: Profile, agents: list[Agent]) -> Words:
    names = {name for name in profile.names | profile.parts.keys() if not name.isdigit()} - {profile.own_id}
    is_word = bool(profile.own_id) and not is_distinct(profile.own_id) and not profile.own_id.isdigit()
    words: Words = {
        "id": {str(profile.entity_id), *filter(is_distinct, [profile.own_id])},
        "name": names | {profile.own_id} if is_word else names,
        "nameInOtherCase": set(),
        "messages": {message for message in profile.messages if len(message) >= SHORTEST_MESSAGE},
        "replies": _replies_only_to(profile.entity_id, Turn.objects.filter(agent__in=agents)),
    }
    return {kind: each | profile.left_earlier.get(kind, set()) for kind, each in words.items()}


def _names_beside_id(entity_id: UUID, own: QuerySet[Turn]) -> set[str]:
    """elizaOS lists a user's other names, such as their handle."""
    latest = list(newest_first(own, TURN_ORDER).values_list("pk", flat=True)[:_TURNS_READ_FOR_NAMES])
    reader, texts = IdReader(entity_id), map(searched_text, searched_records(own.filter(pk__in=latest)))
    return {text[slice(*span)] for text in texts for kind, span in reader.attributed(text) if kind == "name"}


def _replies_only_to(entity_id: UUID, turns: QuerySet[Turn]) -> set[str]:
    def replies(some: QuerySet[Turn]) -> Iterator[str]:
        for chunk in in_chunks(some.only("response_text", "timestamp"), TURN_ORDER, size=500, ordering=oldest_first):
            yield from (line for turn in chunk for line in with_lines(turn.response_text))

    theirs = {line for line in replies(turns.filter(entity_id=entity_id)) if len(line) >= SHORTEST_MESSAGE}
    return theirs.difference(replies(turns.exclude(entity_id=entity_id))) if theirs else theirs
