"""Packs a turn's entries and calls into three zstd frames of JSON. docs/architecture.md describes them."""

from typing import Any, NamedTuple

from django.core.exceptions import ObjectDoesNotExist
from pydantic_core import from_json, to_json
from zstandard import ZstdError

from observatory_app.models import Turn, TurnBody
from observatory_app.storage.formats import READERS, format3
from observatory_app.storage.frames import compress, compressor_against, decompress
from observatory_app.turns.records import Damage, TurnRecord

# These are what zstd, the JSON parser and the readers raise on bytes that are cut, altered or missing.
UNREADABLE = (ZstdError, MemoryError, ValueError, TypeError, LookupError, AttributeError, ObjectDoesNotExist)

Frame = bytes | memoryview


class Packed(NamedTuple):
    outline: bytes
    # These are not yet compressed, because their dictionary is chosen under the agent's lock.
    call_texts: bytes
    outputs: bytes | None


def pack(record: TurnRecord) -> Packed:
    """A part that was lost is written as no bytes, so that the turn goes on reading as damaged."""
    if record.damage is Damage.OUTLINE:
        return Packed(b"", b"", None)
    outline = pack_outline(record)
    if record.damage is Damage.PROMPTS:
        return Packed(outline, b"", None)
    call_texts = to_json(format3.write_call_texts(record.calls), inf_nan_mode="strings")
    outputs = [entry.output and format3.write_output(entry.output) for entry in record.entries]
    return Packed(outline, call_texts, b"" if record.damage else _pack_outputs(outputs, call_texts))


def pack_outline(record: TurnRecord) -> bytes:
    return compress(to_json(format3.write_outline(record), inf_nan_mode="strings"))


def outline_format(body: TurnBody) -> int:
    return body.outline_format or body.format


def unpack(turn: Turn, *, up_to: Damage) -> TurnRecord:
    """Reads the parts up to this one. If one cannot be read, the record has those before it and names the damage."""
    record, part = TurnRecord(turn), Damage.OUTLINE
    try:
        reader, outline = READERS[turn.body.format], from_json(decompress(turn.body.outline))
        record.entries, record.calls, record.agent_runs = READERS[outline_format(turn.body)].read_outline(outline)
        if up_to is part:
            return record
        part = Damage.PROMPTS
        call_texts = unpack_call_texts(turn.body)
        reader.read_call_texts(record.calls, from_json(call_texts))
        if up_to is part or not hasattr(turn, "outputs"):
            return record
        part = Damage.OUTPUTS
        for entry, output in zip(record.entries, _unpack_outputs(turn.outputs.packed, call_texts), strict=True):
            entry.output = reader.read_output(output) if output else None
    except UNREADABLE:
        record.damage = part
    return record


def unpack_call_texts(body: TurnBody) -> bytes:
    return _unpack_call_texts(body.call_texts, body.dictionary.packed if body.dictionary else None)


def without_outputs(outputs: Frame, packed_texts: Frame, dictionary: Frame | None, positions: set[int]) -> bytes:
    """In every format the frame is a list with null for a pruned entry, so the turn keeps its format."""
    try:
        call_texts = _unpack_call_texts(packed_texts, dictionary)
        stored = _unpack_outputs(outputs, call_texts)
    except UNREADABLE:
        return b""
    kept = [None if at in positions else each for at, each in enumerate(stored)]
    return compressor_against(call_texts).compress(to_json(kept))


def _pack_outputs(outputs: list[Any], call_texts: bytes) -> bytes | None:
    """Compresses the outputs against the call texts, in which most of them recur."""
    return compressor_against(call_texts).compress(to_json(outputs, inf_nan_mode="strings")) if any(outputs) else None


def _unpack_call_texts(call_texts: Frame, dictionary: Frame | None) -> bytes:
    return decompress(call_texts, against=None if dictionary is None else decompress(dictionary))


def _unpack_outputs(outputs: Frame, call_texts: bytes) -> list[Any]:
    return list(from_json(decompress(outputs, against=call_texts)))
