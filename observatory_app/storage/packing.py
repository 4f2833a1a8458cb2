"""Storage format 1: a turn's entries and calls as three zstd frames of JSON. See docs/architecture.md."""

import threading
from typing import Any, NamedTuple

import zstandard
from pydantic_core import from_json, to_json

from observatory_app.models import Dictionary, TurnBody
from observatory_app.turns.records import Call, Entry, Output, Section, TurnRecord

FORMAT = 1
_LEVEL = 3
_OUTPUTS_LEVEL = 1  # they are the bulk of a turn, and by default soon pruned
_per_thread = threading.local()


class Packed(NamedTuple):
    outline: bytes
    call_texts: bytes  # not yet compressed: their dictionary is chosen under the lock
    outputs: bytes | None


def pack(record: TurnRecord) -> Packed:
    outline = {
        "entries": [
            (
                e.provider_name,
                e.text_length,
                e.tokens,
                e.runs,
                e.duration_ms,
                e.error,
                e.reached_prompt,
                e.enhanced,
                e.timestamp,
            )
            for e in record.entries
        ],
        "calls": [
            (
                c.purpose,
                c.purpose_inferred,
                c.model,
                c.duration_ms,
                c.input_tokens,
                c.output_tokens,
                c.error,
                c.prompt_tokens,
                c.sections,
            )
            for c in record.calls
        ],
    }
    call_texts = to_json([(call.system, call.prompt, call.response) for call in record.calls])
    outputs = _pack_outputs([entry.output for entry in record.entries], call_texts)
    return Packed(compress(to_json(outline)), call_texts, outputs)


def unpack_outline(body: TurnBody) -> tuple[list[Entry], list[Call]]:
    if body.format != FORMAT:
        raise RuntimeError(f"Turn {body.pk} is in storage format {body.format}; upgrade Observatory to read it.")
    outline = from_json(zstandard.decompress(body.outline))
    calls = [Call(*fields) for fields in outline["calls"]]
    for call in calls:
        call.sections = [Section(*fields) for fields in call.sections]
    return [Entry(*fields) for fields in outline["entries"]], calls


def unpack(body: TurnBody, outputs: bytes | None) -> tuple[list[Entry], list[Call]]:
    entries, calls = unpack_outline(body)
    call_texts = unpack_call_texts(body)
    for call, texts in zip(calls, from_json(call_texts), strict=True):
        call.system, call.prompt, call.response = texts
    if outputs is not None:
        for entry, fields in zip(entries, _unpack_outputs(outputs, call_texts), strict=True):
            entry.output = Output(*fields) if fields else None
    return entries, calls


def unpack_call_texts(body: TurnBody) -> bytes:
    if body.dictionary is None:
        return zstandard.decompress(body.call_texts)
    content = zstandard.decompress(body.dictionary.packed)
    return zstandard.ZstdDecompressor(dict_data=_dictionary(content)).decompress(body.call_texts)


def compressor_with(dictionary: Dictionary) -> zstandard.ZstdCompressor:
    content = zstandard.decompress(dictionary.packed)
    # Without the checksum, a wrong dictionary would give wrong words rather than an error.
    return zstandard.ZstdCompressor(level=_LEVEL, dict_data=_dictionary(content), write_checksum=True)


def without_outputs(body: TurnBody, outputs: bytes, positions: set[int]) -> bytes | None:
    call_texts = unpack_call_texts(body)
    stored = _unpack_outputs(outputs, call_texts)
    return _pack_outputs([None if at in positions else each for at, each in enumerate(stored)], call_texts)


def _pack_outputs(outputs: list[Any], call_texts: bytes) -> bytes | None:
    """Most of an output recurs in its turn's prompts, so those serve as its dictionary."""
    if not any(outputs):
        return None
    compressor = zstandard.ZstdCompressor(level=_OUTPUTS_LEVEL, dict_data=_dictionary(call_texts))
    return compressor.compress(to_json(outputs, inf_nan_mode="strings"))


def _unpack_outputs(outputs: bytes, call_texts: bytes) -> list[Any]:
    return list(from_json(zstandard.ZstdDecompressor(dict_data=_dictionary(call_texts)).decompress(outputs)))


def _dictionary(call_texts: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(call_texts, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def compress(data: bytes) -> bytes:
    if not hasattr(_per_thread, "compressor"):
        _per_thread.compressor = zstandard.ZstdCompressor(level=_LEVEL)
    compressor: zstandard.ZstdCompressor = _per_thread.compressor
    return compressor.compress(data)
