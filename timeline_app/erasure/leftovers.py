"""Counts what an erasure has left, by a plain search of everything that an export would hold.

It shares none of the scrubber's judgement, so it also finds the name where that means something else.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, get_args

import re2
from django.db.models import QuerySet
from typing_extensions import TypedDict

from observatory_app.models import Turn
from observatory_app.storage.rewrites import whole_records
from observatory_app.text.patterns import Span, is_whole_word, linear_pattern
from observatory_app.turns.long_forms import present_compact, with_shared
from observatory_app.turns.records import TurnRecord
from timeline_app.erasure.own_ids import stands_alone
from timeline_app.erasure.profiles import QUOTED_CHARS, quoted_length, spellings

LISTED_TURNS = 20
# A shorter message, such as "thanks", would be found in most turns.
SHORTEST_MESSAGE = 16
_TEXTS_PER_PATTERN = 2_000
# These name the turn's own user and agent, whatever the erased user was called.
_OTHERS_NAMES = ("entityName", "agentName")

Kind = Literal["id", "name", "nameInOtherCase", "messages", "replies"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Words = dict[Kind, set[str]]


class LeftoverTurn(TypedDict):
    agentId: str
    interactionId: str


class Leftover(TypedDict):
    turns: int
    examples: list[LeftoverTurn]


class Search:
    """Finds the words in any case. A message is known by its start, and is taken as far as it was quoted."""

    def __init__(self, words: Words) -> None:
        self._as_written = words.get("name", set())
        self._ids = _patterns(_spelled(words.get("id", ())))
        self._names = _patterns(_spelled([*self._as_written, *words.get("nameInOtherCase", ())]))
        self._said: defaultdict[str, list[tuple[Kind, str]]] = defaultdict(list)
        starts = set()
        for kind in ("messages", "replies"):
            for said in _spelled(words.get(kind, ())):
                starts.add(said[:QUOTED_CHARS])
                self._said[said[:QUOTED_CHARS].lower()].append((kind, said))
        self._starts = _patterns(starts)

    def finds(self, text: str) -> Iterator[tuple[Kind, Span]]:
        yield from (("id", span) for span in self._ids(text) if stands_alone(text, span))
        for start, end in self._names(text):
            if is_whole_word(text, (start, end)):
                is_plain = text[start:end].islower() and text[start:end] not in self._as_written
                yield "nameInOtherCase" if is_plain else "name", (start, end)
        for start, end in self._starts(text):
            quotes = [
                (quoted_length(said, text, start), kind) for kind, said in self._said.get(text[start:end].lower(), ())
            ]
            length, kind = max(quotes, default=(end - start, "messages"))
            yield kind, (start, start + length)


class Found:
    """What a search of many turns has found."""

    def __init__(self) -> None:
        self.leftovers: dict[Kind, Leftover] = {kind: {"turns": 0, "examples": []} for kind in KINDS}
        # This leads from the words, as they stand there, to the key of the latest turn that holds them.
        self.places: dict[tuple[Kind, str], int] = {}

    def add(self, turn: Turn, words: set[tuple[Kind, str]]) -> None:
        self.places |= dict.fromkeys(words, turn.pk)
        for kind in {kind for kind, _ in words}:
            leftover = self.leftovers[kind]
            leftover["turns"] += 1
            if len(leftover["examples"]) < LISTED_TURNS:
                example: LeftoverTurn = {"agentId": str(turn.agent.uuid), "interactionId": str(turn.interaction_id)}
                leftover["examples"].append(example)


def search_leftovers(words: Words, turns: Iterable[QuerySet[Turn]], progress: Callable[[str], None]) -> Found:
    search, found = Search(words), Found()
    for read, record in enumerate((record for each in turns for record in searched_records(each)), 1):
        text = searched_text(record)
        found.add(record.turn, {(kind, text[start:end]) for kind, (start, end) in search.finds(text)})
        progress(f"Searched {read:,} turns for what is left")
    return found


def searched_records(turns: QuerySet[Turn]) -> Iterator[TurnRecord]:
    return whole_records(turns.select_related("rating", "pin"))


def searched_texts(record: TurnRecord) -> list[str]:
    whole = {name: value for name, value in with_shared(present_compact(record)).items() if name not in _OTHERS_NAMES}
    return list(dict.fromkeys(_strings(whole)))


def searched_text(record: TurnRecord) -> str:
    return "\n".join(searched_texts(record))


def _strings(value: object) -> Iterator[str]:
    if type(value) in (str, int):
        yield str(value)
    elif isinstance(value, dict | list):
        for item in [*value.values(), *value] if isinstance(value, dict) else value:
            yield from _strings(item)


def _spelled(texts: Iterable[str]) -> set[str]:
    return {spelling for text in texts for spelling in spellings(text)}


def _patterns(texts: set[str]) -> Callable[[str], Iterator[Span]]:
    escaped = sorted(map(re2.escape, texts))
    groups = (escaped[at : at + _TEXTS_PER_PATTERN] for at in range(0, len(escaped), _TEXTS_PER_PATTERN))
    patterns = [linear_pattern(f"(?i){'|'.join(group)}", longest_match=True) for group in groups]
    # RE2 remembers what it has compiled.
    re2.purge()
    return lambda text: (found.span() for pattern in patterns for found in pattern.finditer(text))
