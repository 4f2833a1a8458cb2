"""Masks a secret that comes again without its label, in a later part of its turn or later in its room.

The secret itself is never kept, only its length and a keyed hash. Callers hold the agent's lock.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from uuid import UUID

from django.utils.crypto import salted_hmac

from observatory_app.models import Agent, SecretMark, Turn
from observatory_app.record.cleaning import mask_draft, texts_of_draft
from observatory_app.record.drafts import Draft
from observatory_app.storage import rows
from observatory_app.storage.words import WordTable
from observatory_app.text import times
from observatory_app.text.edits import apply_edits
from observatory_app.text.masking import Masker
from observatory_app.text.secrets.values import is_name

# Whoever holds both the store and its secret key could test guesses against a mark, so marks do not stay.
KEPT_FOR = 7 * times.DAY
# A longer secret, such as a private key in PEM, is known by its own look.
_LONGEST_SECRET = 200
# Each length costs one pass over a turn's words.
_NEWEST_MARKS = 50
_SCOPES_PER_QUERY = 5_000
# With six bytes, an ordinary word of a very long turn passes for a secret less than once in a million turns.
_DIGEST_BYTES = 6


class Marks:
    """The marks of some rooms and turns."""

    def __init__(self, agent: Agent, scopes: Iterable[UUID]) -> None:
        self._agent = agent
        self._key = salted_hmac("observatory.secret_marks", str(agent.uuid), algorithm="sha256").digest()
        self._by_scope: dict[UUID, dict[int, int]] = defaultdict(dict)
        self._seen: dict[tuple[UUID, int], int] = {}
        listed = list(set(scopes))
        for at in range(0, len(listed), _SCOPES_PER_QUERY):
            stored = rows.find(SecretMark, agent_id=agent.pk, scope=listed[at : at + _SCOPES_PER_QUERY])
            for mark in sorted(stored, key=lambda mark: mark.seen_at):
                self._by_scope[mark.scope][mark.digest] = mark.length

    def has_any(self, scopes: Collection[UUID]) -> bool:
        return any(self._by_scope.get(scope) for scope in scopes)

    def found_in(self, texts: Collection[str], scopes: Collection[UUID]) -> set[str]:
        lengths = {
            digest: length
            for scope in scopes
            for digest, length in list(self._by_scope[scope].items())[-_NEWEST_MARKS:]
        }
        candidates = {each for length in set(lengths.values()) for text in texts for each in _pieces(text, length)}
        return {each for each in candidates if self._digest(each) in lengths}

    def add(self, secrets: Iterable[str], scopes: Collection[UUID]) -> None:
        for secret in filter(_is_worth_a_mark, secrets):
            digest = self._digest(secret)
            for scope in scopes:
                self._by_scope[scope][digest] = self._seen[scope, digest] = len(secret)

    def save(self) -> None:
        marks = [
            SecretMark(agent=self._agent, scope=scope, digest=digest, length=length, seen_at=times.now())
            for (scope, digest), length in self._seen.items()
        ]
        SecretMark.objects.bulk_create(
            marks, 100, update_conflicts=True, update_fields=["seen_at"], unique_fields=["agent", "scope", "digest"]
        )

    def _digest(self, text: str) -> int:
        return int.from_bytes(hashlib.blake2b(text.encode(), key=self._key, digest_size=_DIGEST_BYTES).digest())


def share_secrets(agent: Agent, drafts: list[Draft]) -> Marks:
    """Masks the secrets that are known from before. It returns marks for the new ones, which are yet to be saved."""
    marks = Marks(agent, (scope for draft in drafts for scope in _scopes(draft)))
    for draft in drafts:
        scopes = _scopes(draft)
        if marks.has_any(scopes) and (found := marks.found_in(texts_of_draft(draft), scopes)):
            draft.masker.learn(found)
            mask_draft(draft)
        marks.add(draft.masker.secrets, scopes)
    return marks


def mask_remark(text: str, agent: Agent, interaction_id: UUID, room_id: UUID | None) -> str:
    """Masks a comment or a note on a turn, also where it repeats a secret of that turn or its room."""
    if not text:
        return text
    scopes, masker = [scope for scope in (interaction_id, room_id) if scope], Masker()
    masker.learn(Marks(agent, scopes).found_in([text], scopes))
    return apply_edits(text, masker.edits(text)) if masker.scan([text]) else text


def forget_secrets(agent: Agent, erased: Iterable[tuple[UUID, UUID | None]]) -> None:
    """It is given the id and the room of each erased turn.

    A room that others use keeps its marks, or the secret would be stored in clear when their history repeats it.
    """
    turns = Turn.objects.filter(agent=agent)
    for scope in {scope for scopes in erased for scope in scopes if scope}:
        marks = SecretMark.objects.filter(agent=agent, scope=scope)
        if marks.exists() and not (turns.filter(room_id=scope).exists() or turns.filter(interaction_id=scope).exists()):
            marks.delete()


def _scopes(draft: Draft) -> list[UUID]:
    return [scope for scope in (draft.interaction_id, draft.fields.get("room_id")) if scope]


def _is_worth_a_mark(secret: str) -> bool:
    """A password such as "postgres" is also a word, and masking it for a week would spoil a whole conversation."""
    is_only_words = is_name(secret) and not any(map(str.isdigit, secret))
    return len(secret) <= _LONGEST_SECRET and not is_only_words


def _pieces(text: str, length: int) -> Iterator[str]:
    """Yields each piece of this length that splits no word. An escaped line break also ends a word."""
    pattern = rf"(?:(?<![A-Za-z0-9])|(?<=\\n))(?=(\S.{{{length - 2}}}\S)(?![A-Za-z0-9]))"
    yield from re.findall(pattern, text)


def _expire() -> None:
    if (old := SecretMark.objects.filter(seen_at__lt=times.now() - KEPT_FOR)).exists():
        old.delete()


SECRET_MARKS = WordTable([SecretMark], expire=_expire)
