"""Packs a turn's entries and calls into three zstd frames of JSON. docs/architecture.md describes them."""

from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from observatory_app.models import TurnBody
from observatory_app.storage.formats import READERS, Reader, format2
from observatory_app.storage.frames import compress, compress_quickly, decompress
from observatory_app.turns.records import Call, Entry, TurnRecord


class Packed(NamedTuple):
    outline: bytes
    # These are not yet compressed, because their dictionary is chosen under the agent's lock.
    call_texts: bytes
    outputs: bytes | None


def pack(record: TurnRecord) -> Packed:
    outline = to_json(format2.write_outline(record.entries, record.calls))
    call_texts = to_json([format2.write_call_texts(call) for call in record.calls])
    outputs = [entry.output and format2.write_output(entry.output) for entry in record.entries]
    return Packed(compress(outline), call_texts, _pack_outputs(outputs, call_texts))


def unpack_outline(body: TurnBody) -> tuple[list[Entry], list[Call]]:
    return _reader(body).read_outline(from_json(decompress(body.outline)))


def unpack(body: TurnBody, outputs: bytes | None) -> tuple[list[Entry], list[Call]]:
    entries, calls = unpack_outline(body)
    reader, call_texts = _reader(body), unpack_call_texts(body)
    for call, texts in zip(calls, from_json(call_texts), strict=True):
        reader.read_call_texts(call, texts)
    if outputs is not None:
        for entry, output in zip(entries, _unpack_outputs(outputs, call_texts), strict=True):
            entry.output = reader.read_output(output) if output else None
    return entries, calls


def unpack_call_texts(body: TurnBody) -> bytes:
    return decompress(body.call_texts, against=decompress(body.dictionary.packed) if body.dictionary else None)


def without_outputs(body: TurnBody, outputs: bytes, positions: set[int]) -> bytes | None:
    """Returns the outputs frame with the outputs at these positions removed.

    In every format the frame is a list with null for a pruned entry, so the turn keeps its format.
    """
    call_texts = unpack_call_texts(body)
    stored = _unpack_outputs(outputs, call_texts)
    return _pack_outputs([None if at in positions else each for at, each in enumerate(stored)], call_texts)


def _reader(body: TurnBody) -> Reader:
    if body.format not in READERS:
        raise RuntimeError(f"Turn {body.pk} is in storage format {body.format}; upgrade Observatory to read it.")
    return READERS[body.format]


def _pack_outputs(outputs: list[Any], call_texts: bytes) -> bytes | None:
    """Compresses the outputs against the call texts, in which most of them recur.

    It uses the quickest level, because outputs are bulky and are soon pruned.
    """
    return compress_quickly(to_json(outputs, inf_nan_mode="strings"), against=call_texts) if any(outputs) else None


def _unpack_outputs(outputs: bytes, call_texts: bytes) -> list[Any]:
    return list(from_json(decompress(outputs, against=call_texts)))
