"""Finds a text in prompts. They are compressed and have no index, so this reads them one by one, newest first."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import QuerySet

from observatory_app.explain.sources.prompts import read_for_tracing
from observatory_app.explain.sources.sought import Sought
from observatory_app.models import Turn
from observatory_app.storage.paging import TURN_ORDER, Page, Position, encode_cursor, in_chunks, take_page
from observatory_app.storage.reads import load_scores, read_prompts, with_prompts
from observatory_app.text.folding import fold, phrase_pattern
from observatory_app.turns.repeats import input_texts

TURNS_PER_REQUEST = 2_000


@dataclass
class Found(Page[Turn]):
    scanned: int | None = None
    scanned_back_to: int | None = None


@dataclass(frozen=True)
class Scan:
    """The filters that the database cannot apply."""

    text: str
    drew_on: bool
    acted_on: bool = False

    @classmethod
    def of(cls, filters: Mapping[str, Any]) -> "Scan | None":
        text = filters.get("context")
        return cls(text, bool(filters.get("drewOn")), bool(filters.get("actedOn"))) if text else None

    def matches(self, turn: Turn) -> bool:
        phrase, calls = re.compile(phrase_pattern(self.text)), read_prompts(turn).calls
        is_held = any(phrase.search(fold(part)) for part in input_texts(calls))
        # A value may have come by way of an earlier reply, after the text had left the prompt.
        if not (self._sought.is_acted_on(read_for_tracing(turn)) if self.acted_on else is_held):
            return False
        return not self.drew_on or self._sought.is_drawn_on(read_for_tracing(turn))

    @cached_property
    def _sought(self) -> Sought:
        return Sought(self.text)


def find_turns(turns: QuerySet[Turn], *, scan: Scan | None, limit: int, after: Position | None) -> Found:
    """Returns a page of turns. With a scan, even a short or empty page may have a cursor to continue from."""
    turns = turns.select_related("rating", "pin")
    if scan:
        found = _scanned(turns, scan, limit, after)
    else:
        page = take_page(turns, TURN_ORDER, limit=limit, after=after)
        found = Found(page.rows, page.next_cursor)
    load_scores(found.rows)
    return found


def _scanned(turns: QuerySet[Turn], scan: Scan, limit: int, after: Position | None) -> Found:
    found, last = Found([], None, scanned=0), None
    chunks = in_chunks(with_prompts(turns), TURN_ORDER, size=100, after=after)
    for scanned, turn in enumerate(itertools.chain.from_iterable(chunks)):
        if last and (len(found.rows) == limit or scanned == TURNS_PER_REQUEST):
            found.next_cursor = encode_cursor(last, TURN_ORDER)
            break
        if scan.matches(turn):
            found.rows.append(turn)
        last, found.scanned, found.scanned_back_to = turn, scanned + 1, turn.timestamp
    return found
