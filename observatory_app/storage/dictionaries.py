"""An agent's prompts repeat its templates, so one turn's call texts help to compress those of the next turns.

A dictionary goes whenever its own turn is removed or rewritten, so no word outlasts an erasure or an age limit in it.
"""

from collections.abc import Sequence

from observatory_app.models import Agent, Dictionary, Turn, TurnBody
from observatory_app.storage.frames import compress, compressor_against, decompress
from observatory_app.storage.packing import unpack_call_texts

# Retiring a dictionary recompresses its turns, in one transaction.
TURNS_A_DICTIONARY = 200
_FEWEST_BYTES = 2**10
_MOST_BYTES = 2**18  # reading any of its turns unpacks it
# A longer turn holds more of the templates: in elizaOS, one that was answered and then reflected on.
_WORTH_CHANGING = 1.5


def compress_call_texts(agent: Agent, texts: Sequence[tuple[Turn, bytes]]) -> list[tuple[int | None, bytes]]:
    """For each turn, the id of its dictionary, if it has one, and its frame."""
    long_enough = [(turn, text) for turn, text in texts if len(text) >= _FEWEST_BYTES]
    dictionary = _dictionary_for(agent, long_enough) if long_enough else None
    if dictionary is None:
        return [(None, compress(text)) for _, text in texts]
    compressor = compressor_against(decompress(dictionary.packed))
    return [(dictionary.pk, compressor.compress(text)) for _, text in texts]


def retire_dictionaries(turn_ids: Sequence[int]) -> None:
    """Call before these turns' bodies are deleted. Other turns that used their texts are compressed alone."""
    retired = list(Dictionary.objects.filter(source__in=turn_ids).values_list("pk", flat=True))
    if not retired:
        return
    staying = TurnBody.objects.filter(dictionary__in=retired).exclude(pk__in=turn_ids)
    for pk in list(staying.values_list("pk", flat=True)):
        body = TurnBody.objects.filter(pk=pk)
        body.update(dictionary=None, call_texts=compress(unpack_call_texts(body.select_related("dictionary").get())))
    Dictionary.objects.filter(pk__in=retired).delete()


def _dictionary_for(agent: Agent, texts: Sequence[tuple[Turn, bytes]]) -> Dictionary | None:
    newest = Dictionary.objects.filter(agent=agent).order_by("-pk").first()
    if newest and TurnBody.objects.filter(dictionary=newest).count() >= TURNS_A_DICTIONARY:
        newest = None
    # A running turn is about to be rewritten.
    if finished := [(turn, text) for turn, text in texts if turn.is_finished]:
        source, text = max(finished, key=lambda each: len(each[1]))
        content = text[:_MOST_BYTES]
        if newest is None or len(content) > _WORTH_CHANGING * newest.size:
            return Dictionary.objects.create(agent=agent, source=source, size=len(content), packed=compress(content))
    return newest
