"""Frames as format 1 wrote them. Stores hold such bytes for good, so never regenerate these."""

from base64 import b64decode

import pytest
import zstandard

from observatory_app.models import Dictionary, TurnBody
from observatory_app.storage.frames import compress
from observatory_app.storage.packing import unpack, unpack_call_texts
from observatory_app.turns.records import Output, Section

OUTLINE = b64decode(
    "KLUv/SDOrQQAokkfH1CFOgcIw0HEYNI5f9cUdmK38OLWgAnfaWITwmRmxtSVqupyhf3MffDZ+lpHDoTdAc9J+z077T6Qr9riPtHufF8PfHAb"
    "FAs7VwYRMOuVQq/NjZ7zHeGUEm78JCcnB6HYGqbeJpQ3gLTRV4715MsTdjMKBIQdp3FsDsrXTAUHAMjMHkbzW5gRZ+4HZVycdjmucAY="
)
CALL_TEXTS = b64decode("KLUv/SAoQQEAW1siUyIsIj4gVGhlIGNhZsOpIG9wZW5zIGF0IG5pbmUuIiwiUiJdXQ==")
OUTPUTS = b64decode("KLUv/SAz/QAAyFtbInsiYSI6MX0seyJiIjoyfV0sbnVsbF0BAMVWQw==")
DICTIONARY = b64decode(
    "KLUv/SA96QEAW1siUyIsIj4gVGhlIGxpYnJhcnkgb3BlbnMgYXQgbmluZSwgYW5kIHNodXRzIGF0IGZpdmUuIiwiUiJdXQ=="
)
CALL_TEXTS_WITH_DICTIONARY = b64decode("KLUv/SQ8lQAAWHNpeC4iLCJSIl1dAQACUQAC5VhZFg==")


def test_format_1_still_reads():
    (fact, old), [call] = unpack(TurnBody(format=1, outline=OUTLINE, call_texts=CALL_TEXTS), OUTPUTS)

    assert (fact.provider_name, fact.text_length, fact.tokens, fact.runs, fact.duration_ms) == ("FACT", 23, 6, 3, 1.5)
    assert (fact.error, fact.reached_prompt, fact.timestamp) == ("slow", True, 1780000000007)
    assert fact.enhanced == {"description": "Hours", "influences": []}
    assert fact.output == Output("The café opens at nine.", {"a": 1}, {"b": 2})
    assert (old.output, old.text_length, old.reached_prompt) == (None, 9, False)
    assert (call.purpose, call.purpose_inferred, call.model, call.duration_ms) == ("plan", False, "tiny", 20)
    assert (call.input_tokens, call.output_tokens, call.error, call.prompt_tokens) == (11, 12, "E", 7)
    assert (call.system, call.prompt, call.response) == ("S", "> The café opens at nine.", "R")
    assert call.sections == [Section("FACT", 2, 25, 6)]


def test_format_1_reads_with_its_dictionary_and_with_no_other():
    body = TurnBody(format=1, call_texts=CALL_TEXTS_WITH_DICTIONARY, dictionary=Dictionary(packed=DICTIONARY))

    assert unpack_call_texts(body) == b'[["S","> The library opens at nine, and shuts at six.","R"]]'
    body.dictionary.packed = compress(b"x" * 100)
    with pytest.raises(zstandard.ZstdError, match="checksum"):
        unpack_call_texts(body)


def test_a_newer_format_is_refused_with_advice():
    with pytest.raises(RuntimeError, match="upgrade Observatory"):
        unpack(TurnBody(format=3, outline=OUTLINE, call_texts=CALL_TEXTS), None)
