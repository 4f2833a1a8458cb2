"""Counts what an erasure has left, by a plain search of everything that an export would hold.

It shares none of the scrubber's judgement, so it also finds the name where that means something else.
"""

import html
import itertools
import json
import unicodedata
from collections.abc import Callable, Iterable, Iterator

import re2
from django.db.models import QuerySet
from typing_extensions import TypedDict

from observatory_app.models import Turn
from observatory_app.storage.rewrites import whole_records
from observatory_app.text.patterns import linear_pattern
from observatory_app.turns.serializers import present_whole
from timeline_app.erasure.profiles import Profile

LISTED_TURNS = 20
# A shorter message, such as "thanks", would be found in most turns.
SHORTEST_MESSAGE = 16
# A quote is often cut short.
_SEARCHED_CHARS = 32
_TEXTS_PER_PATTERN = 2_000


class LeftoverTurn(TypedDict):
    agentId: str
    interactionId: str


class Leftover(TypedDict):
    turns: int
    examples: list[LeftoverTurn]


class Leftovers(TypedDict):
    id: Leftover
    name: Leftover
    nameInOtherCase: Leftover
    messages: Leftover


def search_leftovers(profile: Profile, turns: Iterable[QuerySet[Turn]], progress: Callable[[int], None]) -> Leftovers:
    names = profile.names | {name.split()[0] for name in profile.names if len(name.split()[0]) > 2}
    messages = [
        html.unescape(message)[:_SEARCHED_CHARS] for message in profile.messages if len(message) >= SHORTEST_MESSAGE
    ]
    their_id, their_messages = _search_for([str(profile.entity_id)]), _search_for(messages)
    as_written = _search_for({*names, *map(str.upper, names), *(f"@{name.lower()}" for name in names)}, "", words=True)
    in_any_case = _search_for(names, words=True)
    found: list[Leftover] = [{"turns": 0, "examples": []} for _ in range(4)]
    records = (record for each in turns for record in whole_records(each.select_related("rating")))
    for read, record in enumerate(records, 1):
        text = unicodedata.normalize("NFC", html.unescape("\n".join(set(_strings(present_whole(record))))))
        has_name = as_written(text)
        matches = (their_id(text), has_name, not has_name and in_any_case(text), their_messages(text))
        for leftover in itertools.compress(found, matches):
            leftover["turns"] += 1
            if len(leftover["examples"]) < LISTED_TURNS:
                turn = record.turn
                leftover["examples"].append(
                    {"agentId": str(turn.agent.uuid), "interactionId": str(turn.interaction_id)}
                )
        progress(read)
    return {"id": found[0], "name": found[1], "nameInOtherCase": found[2], "messages": found[3]}


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _search_for(texts: Iterable[str], flags: str = "(?i)", *, words: bool = False) -> Callable[[str], bool]:
    forms = (form for text in texts for form in (unicodedata.normalize("NFC", text), json.dumps(text)[1:-1]))
    escaped = sorted(set(map(re2.escape, forms)))
    edge = r"[^\p{Latin}\p{Cyrillic}\p{Greek}0-9]"
    before, after = (rf"(?:^|{edge}|\\n)", f"(?:$|{edge})") if words else ("", "")
    groups = (escaped[at : at + _TEXTS_PER_PATTERN] for at in range(0, len(escaped), _TEXTS_PER_PATTERN))
    patterns = [linear_pattern(f"{flags}{before}(?:{'|'.join(group)}){after}") for group in groups]
    return lambda text: any(pattern.search(text) for pattern in patterns)
