"""Literal search in questions, thoughts and replies, on a trigram index in either database."""

import re
from collections.abc import Sequence
from typing import TypeVar

from django.db import connection
from django.db.models import Model, QuerySet, Value
from django.db.models.expressions import RawSQL
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan

from observatory_app.models import Agent, SearchText, Turn
from observatory_app.storage.bulk import insert_rows
from observatory_app.storage.derived import TurnTable
from observatory_app.storage.shortlists import FEW, shortlisted
from observatory_app.text.folding import UNSPACED_SCRIPTS, fold
from observatory_app.text.json_text import storable
from observatory_app.turns.records import TurnRecord

M = TypeVar("M", bound=Model)

_UNSPACED = re.compile(f"[{UNSPACED_SCRIPTS}]")
_TRIGRAM = 3


def matching(rows: QuerySet[M], query: str, *, via: str = "") -> QuerySet[M]:
    """Narrows `rows` to those whose turn holds the text.

    The rows are turns, or else they share a turn's primary key and timestamp and reach it through `via`.
    """
    needle = _indexable(storable(query))
    if len(needle) >= _TRIGRAM and (few := shortlisted(rows, _indexed_matches(needle))) is not rows:
        return few
    return rows.filter(GreaterThan(StrIndex(f"{via}search__folded", Value(needle)), 0))


def _indexable(text: str) -> str:
    """Folds the text and pads each character of an unspaced script to three.

    Chinese words are often one or two characters long, which a trigram index could not find otherwise.
    """
    return _UNSPACED.sub("\x1f\\g<0>\x1f", fold(text))


def _indexed_matches(needle: str) -> QuerySet[Turn]:
    if connection.vendor != "sqlite":
        found = SearchText.objects.filter(folded__contains=needle).values("pk")
        return Turn.objects.filter(pk__in=found[: FEW + 1])
    phrase = '"' + needle.replace('"', '""') + '"'
    sql = "SELECT rowid FROM observatory_search WHERE observatory_search MATCH %s LIMIT %s"
    return Turn.objects.filter(pk__in=RawSQL(sql, (phrase, FEW + 1)))


def _insert_texts(agent: Agent, records: Sequence[TurnRecord]) -> None:
    turns = (record.turn for record in records)
    rows = [(turn.pk, _indexable("\n".join((turn.question_text, turn.thought, turn.response_text)))) for turn in turns]
    insert_rows(SearchText, ("turn_id", "folded"), rows)


def _delete_texts(agent: Agent, turn_ids: Sequence[int]) -> None:
    SearchText.objects.filter(turn__in=turn_ids).delete()


SEARCH_INDEX = TurnTable(_insert_texts, _delete_texts)
