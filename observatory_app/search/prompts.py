"""Finds a text in prompts. They are compressed and have no index, so this reads them one by one, newest first."""

import itertools
import re
from dataclasses import dataclass

from django.db.models import QuerySet

from observatory_app.models import Turn
from observatory_app.storage.paging import TURN_ORDER, Page, Position, encode_cursor, in_chunks, take_page
from observatory_app.storage.reads import load_scores, read_prompts, with_prompts
from observatory_app.text.folding import fold, phrase_pattern

TURNS_PER_REQUEST = 2_000


@dataclass
class Found(Page[Turn]):
    scanned: int | None = None
    scanned_back_to: int | None = None


def prompts_hold(turn: Turn, text: str) -> bool:
    phrase = re.compile(phrase_pattern(text))
    return any(phrase.search(fold(part)) for call in read_prompts(turn).calls for part in (call.prompt, call.system))


def find_turns(turns: QuerySet[Turn], *, context: str | None, limit: int, after: Position | None) -> Found:
    """Returns a page of turns. With `context`, even a short or empty page may have a cursor to continue from."""
    turns = turns.select_related("rating")
    if context:
        found = _scan(turns, context, limit, after)
    else:
        page = take_page(turns, TURN_ORDER, limit=limit, after=after)
        found = Found(page.rows, page.next_cursor)
    load_scores(found.rows)
    return found


def _scan(turns: QuerySet[Turn], context: str, limit: int, after: Position | None) -> Found:
    found, last = Found([], None, scanned=0), None
    chunks = in_chunks(with_prompts(turns), TURN_ORDER, size=100, after=after)
    for scanned, turn in enumerate(itertools.chain.from_iterable(chunks)):
        if last and (len(found.rows) == limit or scanned == TURNS_PER_REQUEST):
            found.next_cursor = encode_cursor(last, TURN_ORDER)
            break
        if prompts_hold(turn, context):
            found.rows.append(turn)
        last, found.scanned, found.scanned_back_to = turn, scanned + 1, turn.timestamp
    return found
