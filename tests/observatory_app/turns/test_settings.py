import json

import pytest

from observatory_app.models import Turn
from observatory_app.storage.reads import read_prompts
from observatory_app.text.attachments import holds_marker
from observatory_app.text.masking import MASK, Masker
from observatory_app.turns.requests import request_for
from observatory_app.turns.settings import as_sent
from tests.support.spans import OPENING, chat, span

SCHEMA = {"type": "object", "properties": {"shelf": {"type": "integer"}, "password": {"type": "string"}}}
FORCED = {"tool_choice": {"type": "function", "function": {"name": "f"}}}


def held_to(schema=SCHEMA, *, name="output", strict=False):
    return {
        "response_format": {"type": "json_schema", "json_schema": {"name": name, "schema": schema, "strict": strict}}
    }


@pytest.mark.parametrize(
    ("recorded", "sent", "left_out"),
    [
        ({"topP": 0.9, "maxOutputTokens": 50, "seed": 1, "model": "x", "n": 9}, {"top_p": 0.9, "max_tokens": 50}, []),
        ({"temperature": "hot", "inferenceConfig": {"stopSequences": ["x"]}}, {"stop": ["x"]}, ["temperature"]),
        ({"temperature": 0, "frequency_penalty": 0, "text": {"format": {"type": "text"}}}, {"temperature": 0}, []),
        (
            {"text": {"format": {"type": "json_schema", "name": "book", "schema": SCHEMA, "strict": True}}},
            held_to(name="book", strict=True),
            [],
        ),
        (held_to(name="book"), held_to(name="book"), []),
        ({"text_format": "Book", "text": {"verbosity": "low"}}, {"verbosity": "low"}, ["text_format"]),
        ({"reasoning": {"effort": "low", "mode": "pro"}}, {"reasoning_effort": "low"}, ["reasoning.mode"]),
        (
            {"output_config": {"effort": "max", "format": {"type": "json_schema", "schema": SCHEMA}}},
            held_to(strict=True) | {"reasoning_effort": "max"},
            [],
        ),
        ({"thinking": {"type": "adaptive", "display": "omitted"}}, {"thinking": {"type": "adaptive"}}, []),
        (
            {
                "responseSchema": {"type": "STRING", "max_length": 3, "enum": None},
                "responseMimeType": "application/json",
            },
            held_to({"type": "string", "maxLength": 3}),
            [],
        ),
        ({"thinking_config": {"thinking_level": "LOW"}}, {"reasoning_effort": "low"}, []),
        ({"thinkingConfig": {"thinkingBudget": 0}}, {}, ["thinking_config.thinking_budget"]),
        ({"previous_response_id": "resp_1", "conversation": None}, {}, ["previous_response_id"]),
        (
            {"tool_choice": {"type": "tool", "name": "f", "disable_parallel_tool_use": True}},
            FORCED | {"parallel_tool_calls": False},
            [],
        ),
        ({"toolChoice": {"type": "tool", "toolName": "f"}}, FORCED, []),
        ({"toolConfig": {"toolChoice": {"any": {}}}}, {"tool_choice": "required"}, []),
        ({"tool_config": {"function_calling_config": {"mode": "ANY", "allowed_function_names": ["f"]}}}, FORCED, []),
        ({"tool_choice": {"type": "tool", "name": "web_search"}}, {}, ["tool_choice"]),
        (
            {"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [{"type": "function", "name": "f"}]}},
            {"tool_choice": {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [*FORCED.values()]}}},
            [],
        ),
    ],
)
def test_a_setting_in_any_librarys_spelling_is_sent_or_named(recorded, sent, left_out):
    assert as_sent(recorded, functions={"f"}) == (sent, left_out)


def test_settings_about_tools_go_with_the_tools():
    assert as_sent({"tool_choice": "required", "parallel_tool_calls": False}, functions=()) == ({}, [])


def invoked(**parameters):
    return {"openinference.span.kind": "LLM", "llm.invocation_parameters": json.dumps(parameters)}


@pytest.mark.parametrize(
    ("attributes", "sent", "left_out"),
    [
        (invoked(text={"format": {"type": "json_schema", "schema": SCHEMA}}, prompt="Hi"), held_to(), []),
        (invoked(output_config={"effort": "low"}), {"reasoning_effort": "low"}, []),
        (invoked(previous_response_id="resp_1"), {}, ["previous_response_id"]),
        ({"gen_ai.request.previous_response.id": "resp_1"}, {}, ["previous_response_id"]),
        ({"gen_ai.request.structured_output_schema": json.dumps(SCHEMA), "gen_ai.output.type": "json"}, held_to(), []),
        (
            {
                "model_request_parameters": json.dumps(
                    {"output_mode": "native", "output_object": {"json_schema": SCHEMA}}
                )
            },
            held_to(),
            [],
        ),
        (
            {
                "gen_ai.request.reasoning.level": "low",
                "anthropic.thinking.type": "adaptive",
                "gen_ai.output.type": "json",
            },
            {"reasoning_effort": "low", "thinking": {"type": "adaptive"}},
            ["response_format"],
        ),
    ],
)
def test_a_span_keeps_the_settings_that_a_replay_needs(exporter, attributes, sent, left_out):
    exporter.send(span(1, chat(OPENING, "Yes.", **attributes)))

    request = request_for(read_prompts(Turn.objects.get()).calls[0])

    assert (request.settings, [each.split()[2].rstrip(",") for each in request.left_out]) == (sent, left_out)


def test_a_value_among_a_schemas_fields_is_still_masked():
    fields = {"password": "Zq9x7Lm2Kp", "secret": {"type": "string", "default": "Zq9x7Lm2Kp"}}
    Masker().mask_by_key({"properties": fields})
    assert (fields["password"], fields["secret"]["default"]) == (MASK, MASK)


def test_a_marker_of_a_file_is_told_from_words_in_brackets():
    assert all(map(holds_marker, ["[image]", "See\n[image/png]\nthis", "See [application/pdf, 12 KB] here"]))
    assert not any(map(holds_marker, ["usage: cat [file]", "[src/app.py]", "[image](a.png)"]))
