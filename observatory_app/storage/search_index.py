"""Search in what was asked, thought, said and passed to tools, and in ratings' notes, on a trigram index."""

import re
from collections.abc import Sequence
from typing import TypeVar

from django.db import connection
from django.db.models import Model, Q, QuerySet, Value
from django.db.models.expressions import RawSQL
from django.db.models.functions import Coalesce, StrIndex
from django.db.models.lookups import GreaterThan

from observatory_app.models import Agent, Rating, SearchText, Turn
from observatory_app.models.visibility import seeing_every_agent
from observatory_app.storage.bulk import insert_rows
from observatory_app.storage.derived import TurnTable
from observatory_app.storage.reads import read_prompts, with_prompts
from observatory_app.storage.shortlists import FEW, shortlisted
from observatory_app.text.folding import UNSPACED_SCRIPTS, fold, fold_loosely
from observatory_app.text.json_text import storable
from observatory_app.turns.records import TurnRecord
from observatory_app.turns.tool_texts import said_beside_tools, searched_values

M = TypeVar("M", bound=Model)

_UNSPACED = re.compile(f"[{UNSPACED_SCRIPTS}]")
_TRIGRAM = 3


def matching(rows: QuerySet[M], query: str, *, via: str = "") -> QuerySet[M]:
    """Narrows `rows` to those whose turn holds the text literally, apart from case.

    The rows are turns, or else they share a turn's primary key and timestamp and reach it through `via`.
    """
    query = storable(query)
    literal = Coalesce(f"{via}search__literal", f"{via}search__folded")
    return _through_index(rows, [fold_loosely(query)]).filter(_holds(literal, fold(query)))


def matching_words(rows: QuerySet[M], words: Sequence[str], *, via: str = "") -> QuerySet[M]:
    """Narrows `rows` to those whose turn holds all the words, which come from `parse_words`."""
    return _through_index(rows, words).filter(*(_holds(f"{via}search__folded", word) for word in words))


def words_missing(text: SearchText, words: Sequence[str]) -> list[str]:
    return [word for word in words if _padded(word) not in text.folded]


def is_indexed(word: str) -> bool:
    return len(_padded(word)) >= _TRIGRAM


def are_rare(words: Sequence[str]) -> bool:
    """Tells whether the index narrows a search for these words to a few turns."""
    turns = Turn.objects.all()
    return _through_index(turns, words) is not turns


def _holds(text: Coalesce | str, needle: str) -> Q:
    return Q(GreaterThan(StrIndex(text, Value(_padded(needle))), 0))


def _padded(text: str) -> str:
    """Pads each character of an unspaced script to three.

    Chinese words are often one or two characters long, which a trigram index could not find otherwise.
    """
    return _UNSPACED.sub("\x1f\\g<0>\x1f", text)


def _through_index(rows: QuerySet[M], words: Sequence[str]) -> QuerySet[M]:
    needles = [_padded(word) for word in words if is_indexed(word)]
    if not needles:
        return rows
    # The index gives only its first matches. With other agents' left out of those, they would pass for all there are.
    with seeing_every_agent():
        return shortlisted(rows, _indexed_matches(needles))


def _indexed_matches(needles: Sequence[str]) -> QuerySet[Turn]:
    if connection.vendor != "sqlite":
        found = SearchText.objects.filter(*(Q(folded__contains=needle) for needle in needles)).values("pk")
        return Turn.objects.filter(pk__in=found[: FEW + 1])
    phrases = " AND ".join('"' + needle.replace('"', '""') + '"' for needle in needles)
    sql = "SELECT rowid FROM observatory_search WHERE observatory_search MATCH %s LIMIT %s"
    return Turn.objects.filter(pk__in=RawSQL(sql, (phrases, FEW + 1)))


def index_again(agent: Agent, turn_ids: Sequence[int]) -> None:
    """Follows a change to the notes of these turns. Callers must hold `agent_transaction`."""
    indexed = Turn.objects.filter(pk__in=turn_ids).exclude(pk__in=agent.pending_turns)
    _delete_texts(agent, turn_ids)
    _insert_texts(agent, [read_prompts(turn) for turn in with_prompts(indexed)])


def _insert_texts(agent: Agent, records: Sequence[TurnRecord]) -> None:
    turns, rows = [record.turn for record in records], []
    # A turn that is being added cannot have a rating yet, so most batches need no query here.
    known = [turn.pk for turn in turns if not turn._state.adding]
    notes = dict(Rating.objects.filter(pk__in=known).values_list("pk", "note"))
    for turn, record in zip(turns, records, strict=True):
        of_tools = [*said_beside_tools(record), *searched_values(record)]
        texts = [*turn.searched_texts, *of_tools, *filter(None, [notes.get(turn.pk)])]
        # No word or phrase holds a line feed, so none matches across two of these texts.
        folded, literal = ("\n".join(map(way, texts)) for way in (fold_loosely, fold))
        rows.append((turn.pk, _padded(folded), None if literal == folded else _padded(literal)))
    insert_rows(SearchText, ("turn_id", "folded", "literal"), rows)


def _delete_texts(agent: Agent, turn_ids: Sequence[int]) -> None:
    SearchText.objects.filter(turn__in=turn_ids).delete()


SEARCH_INDEX = TurnTable(_insert_texts, _delete_texts)
