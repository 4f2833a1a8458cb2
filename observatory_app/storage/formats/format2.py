"""Reads and writes format 2, in which every field has a name.

A field that is null is left out, and an absent field reads as its default. So a new field is one more line in these
tables, and turns that were stored without it stay readable. A released name is never changed or used again.
"""

from collections.abc import Mapping
from typing import Any

from observatory_app.turns.records import Call, Entry, Output, Section

# Each table leads from a name on disk to the attribute in memory.
ENTRY = {
    "provider": "provider_name",
    "textLength": "text_length",
    "tokens": "tokens",
    "runs": "runs",
    "durationMs": "duration_ms",
    "error": "error",
    "reachedPrompt": "reached_prompt",
    "enhanced": "enhanced",
    "timestamp": "timestamp",
}
CALL = {
    "purpose": "purpose",
    "purposeInferred": "purpose_inferred",
    "model": "model",
    "durationMs": "duration_ms",
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "error": "error",
    "promptTokens": "prompt_tokens",
    "sections": "sections",
}
SECTION = {"provider": "provider_name", "start": "start", "end": "end", "tokens": "tokens"}
CALL_TEXTS = {"system": "system", "prompt": "prompt", "response": "response"}
OUTPUT = {"text": "text", "values": "values", "data": "data"}


def write_outline(entries: list[Entry], calls: list[Call]) -> dict[str, Any]:
    return {"entries": [_named(entry, ENTRY) for entry in entries], "calls": [_write_call(call) for call in calls]}


def read_outline(outline: Any) -> tuple[list[Entry], list[Call]]:
    entries = [Entry(**_attributes(entry, ENTRY)) for entry in outline["entries"]]
    return entries, [_read_call(call) for call in outline["calls"]]


def write_call_texts(call: Call) -> dict[str, Any]:
    return _named(call, CALL_TEXTS)


def read_call_texts(call: Call, texts: Any) -> None:
    for attribute, value in _attributes(texts, CALL_TEXTS).items():
        setattr(call, attribute, value)


def write_output(output: Output) -> dict[str, Any]:
    return _named(output, OUTPUT)


def read_output(output: Any) -> Output:
    return Output(**_attributes(output, OUTPUT))


def _write_call(call: Call) -> dict[str, Any]:
    return _named(call, CALL) | {"sections": [_named(section, SECTION) for section in call.sections]}


def _read_call(stored: dict[str, Any]) -> Call:
    sections = [Section(**_attributes(section, SECTION)) for section in stored["sections"]]
    return Call(**_attributes(stored | {"sections": sections}, CALL))


def _named(source: object, names: Mapping[str, str]) -> dict[str, Any]:
    return {name: value for name, attribute in names.items() if (value := getattr(source, attribute)) is not None}


def _attributes(stored: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """Raises KeyError for a field of a later version, which would otherwise be lost without a word."""
    return {names[name]: value for name, value in stored.items()}
