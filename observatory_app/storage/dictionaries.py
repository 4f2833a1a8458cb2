"""An agent's prompts repeat its templates, so one turn's call texts help to compress those of the next turns.

A dictionary is deleted whenever its own turn is removed or rewritten, so that it keeps no text past an erasure or an
age limit.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from django.db import connection

from observatory_app.models import Agent, Dictionary, Turn, TurnBody
from observatory_app.storage.frames import compress, compressor_against, decompress
from observatory_app.storage.packing import UNREADABLE, unpack_call_texts

# This is bounded because retiring a dictionary recompresses all its turns in one transaction.
TURNS_PER_DICTIONARY = 200
_FEWEST_BYTES = 2**10
# This is bounded because reading any of a dictionary's turns unpacks the whole dictionary.
_MOST_BYTES = 2**18
# A turn this many times longer than the dictionary becomes the next one, because it holds more of the templates.
# In elizaOS, that is a turn that was answered and then reflected on.
_REPLACEMENT_RATIO = 1.5
# Every batch asks this, and the ORM takes longer to build the query than the database takes to answer it.
_NEWEST = (
    f"SELECT id, size, packed, (SELECT COUNT(*) FROM {TurnBody._meta.db_table} WHERE dictionary_id = newest.id) "
    f"FROM {Dictionary._meta.db_table} AS newest WHERE agent_id = %s ORDER BY id DESC LIMIT 1"
)


class _Unpacked(NamedTuple):
    pk: int
    content: bytes


def compress_call_texts(agent: Agent, texts: Sequence[tuple[Turn, bytes]]) -> list[tuple[int | None, bytes]]:
    """Returns, for each turn, the id of its dictionary (or None) and its compressed frame."""
    long_enough = [(turn, text) for turn, text in texts if len(text) >= _FEWEST_BYTES]
    dictionary = _dictionary_for(agent, long_enough) if long_enough else None
    if dictionary is None:
        return [(None, compress(text)) for _, text in texts]
    compressor = compressor_against(dictionary.content)
    return [(dictionary.pk, compressor.compress(text)) for _, text in texts]


def retire_dictionaries(turn_ids: Sequence[int]) -> None:
    """Deletes the dictionaries made from these turns, and recompresses the other turns that used them.

    Call it before these turns' bodies are deleted.
    """
    retired = list(Dictionary.objects.filter(source__in=turn_ids).values_list("pk", flat=True))
    if not retired:
        return
    staying = TurnBody.objects.filter(dictionary__in=retired).exclude(pk__in=turn_ids)
    for pk in list(staying.values_list("pk", flat=True)):
        body = TurnBody.objects.filter(pk=pk)
        body.update(dictionary=None, call_texts=_compressed_alone(body.select_related("dictionary").get()))
    Dictionary.objects.filter(pk__in=retired).delete()


def _dictionary_for(agent: Agent, texts: Sequence[tuple[Turn, bytes]]) -> _Unpacked | None:
    newest = _newest_with_room(agent)
    # A running turn would make a poor dictionary, because it is about to be rewritten.
    if finished := [(turn, text) for turn, text in texts if turn.is_finished]:
        source, text = max(finished, key=lambda each: len(each[1]))
        content = text[:_MOST_BYTES]
        if newest is None or len(content) > _REPLACEMENT_RATIO * len(newest.content):
            made = Dictionary.objects.create(agent=agent, source=source, size=len(content), packed=compress(content))
            return _Unpacked(made.pk, content)
    return newest


def _newest_with_room(agent: Agent) -> _Unpacked | None:
    """A damaged one is passed over too."""
    with connection.cursor() as cursor:
        cursor.execute(_NEWEST, [agent.pk])
        found = cursor.fetchall()
    for pk, size, packed, turns in found:
        with suppress(*UNREADABLE):
            if turns < TURNS_PER_DICTIONARY and len(content := decompress(packed)) == size:
                return _Unpacked(pk, content)
    return None


def _compressed_alone(body: TurnBody) -> bytes:
    try:
        return compress(unpack_call_texts(body))
    except UNREADABLE:
        return b""
