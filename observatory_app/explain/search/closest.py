"""Finds the turns that hold the most words of a search, for when no turn holds them all."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from observatory_app.models import Turn
from observatory_app.storage.paging import TURN_ORDER, newest_first
from observatory_app.storage.search_index import is_indexed, matching_words, words_missing
from observatory_app.storage.shortlists import shortlisted

_SHOWN = 10
_WORDS_LOOKED_UP = 8
_TURNS_A_LOOKUP = 25


class NearMatch(NamedTuple):
    turn: Turn
    missing: list[str]


def closest_matches(turns: QuerySet[Turn], words: Sequence[str]) -> list[NearMatch]:
    """Looks up the longest words together, then without each in turn, then each alone, until it finds something."""
    longest = sorted(filter(is_indexed, words), key=len, reverse=True)[:_WORDS_LOOKED_UP]
    if len(words) < 2 or not longest:
        return []
    # Filters that match few turns are applied once here, and not again by a slow walk for every look-up.
    turns, found = shortlisted(turns, turns), set[int]()
    for size in sorted({len(longest), len(longest) - 1, 1} - {0, len(words)}, reverse=True):
        for some in itertools.combinations(longest, size):
            holders = newest_first(matching_words(turns, some), TURN_ORDER)
            found.update(holders.values_list("pk", flat=True)[:_TURNS_A_LOOKUP])
        if found:
            break
    candidates = Turn.objects.filter(pk__in=found).select_related("agent", "rating", "pin", "search")
    matches = [NearMatch(turn, words_missing(turn.search, words)) for turn in candidates]
    matches.sort(key=lambda near: (len(near.missing), len("".join(near.missing)), -near.turn.timestamp))
    return matches[:_SHOWN]
