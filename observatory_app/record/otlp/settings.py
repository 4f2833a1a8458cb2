"""Finds the settings that senders put in attributes of their own, whatever convention they follow."""

from typing import Any

from observatory_app.record.chat.fields import first
from observatory_app.record.otlp.attributes import as_dict, pick, pick_json, under
from observatory_app.record.otlp.decoding import Attributes


def with_settings_beside(settings: Any, attributes: Attributes) -> dict[str, Any]:
    beside = {
        "reasoning_effort": pick(attributes, "gen_ai.request.reasoning.level"),
        "thinking": under(attributes, "anthropic.thinking."),
        "tool_choice": pick_json(attributes, "ai.prompt.toolChoice"),
        "response_format": _format(attributes),
        "previous_response_id": pick(attributes, "gen_ai.request.previous_response.id"),
    }
    return {name: value for name, value in beside.items() if value} | as_dict(settings)


def _format(attributes: Attributes) -> Any:
    schema = pick_json(attributes, "gen_ai.request.structured_output_schema")
    # Pydantic AI's parameters repeat the tools and instructions, so they are parsed only if they may hold a schema.
    if '"native"' in str(attributes.get("model_request_parameters")):
        parameters = pick_json(attributes, "model_request_parameters")
        if first(parameters, "output_mode") == "native":
            schema = first(parameters, "output_object.json_schema")
    if isinstance(schema, dict):
        is_format = schema.get("type") in ("json_schema", "json_object", "text")
        return schema if is_format else {"type": "json_schema", "schema": schema}
    # This says only that the answer was held to some form, which is enough to name it as left out of a replay.
    return "json" if attributes.get("gen_ai.output.type") == "json" else None
