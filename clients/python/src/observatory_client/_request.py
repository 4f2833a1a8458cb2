"""Sorts the keyword arguments of a model's SDK into the fields of a call. The server reads what is in them."""

from collections.abc import Iterator, Mapping, ValuesView
from contextlib import suppress
from io import IOBase
from typing import Any, cast

from observatory_client._attachments import without_files
from observatory_client._log import Log
from observatory_client._snapshot import as_text, is_given, snapshot

_FIELDS = {"messages": ("messages", "input"), "system": ("system", "instructions"), "tools": ("tools", "functions")}
_CONTENT = {name for names in _FIELDS.values() for name in names}
# Any other argument is kept only if it is a number or a boolean, because one that we do not know may be a key.
_SETTINGS = {
    *("tool_choice", "function_call", "stop", "stop_sequences", "logit_bias", "modalities", "service_tier", "speed"),
    *("response_format", "text", "text_format", "output_config", "output_format", "verbosity", "truncation"),
    *("reasoning", "reasoning_effort", "thinking", "cache_control", "previous_response_id", "conversation"),
    *("thread", "web_search_options", "context_management"),
}
_TRANSPORT = {"timeout", "stream", "max_retries"}
# A tool that the model's vendor runs, such as an MCP server, is defined with the means to log in to it.
_TOOL_LOGINS = {"headers", "authorization", "authorization_token", "api_key", "server_url", "domain_secrets"}
_SCHEMAS = {"parameters", "input_schema", "output_schema"}


def read_request(prompt: object, arguments: Mapping[str, Any], log: Log) -> dict[str, Any]:
    """Returns a copy, so that the caller may go on changing its messages."""
    # The SDKs lay `extra_body` over the other arguments.
    extra = arguments.get("extra_body")
    merged = {**arguments, **extra} if isinstance(extra, Mapping) else arguments
    given = {name: value for name, value in merged.items() if value is not None and is_given(value)}
    fields = {
        field: _copy(given[name], name, log) for field, names in _FIELDS.items() for name in names if name in given
    }
    settings = {name: _setting(value) for name, value in given.items() if _is_setting(name, value)}
    if prompt is not None and is_given(prompt):
        copy = _copy(prompt, "prompt", log)
        if "messages" in fields:
            # In the Responses API it names a template that OpenAI keeps.
            settings["prompt"] = copy
        elif _are_messages(copy):
            fields["messages"] = copy
        else:
            fields["prompt"] = as_text(copy)
    tools = _without_logins(fields.get("tools"))
    return fields | {"tools": tools, "model": as_text(given.get("model")), "settings": settings}


def credentials_in(arguments: Mapping[str, Any]) -> list[str]:
    """Returns the texts to keep out of the turn's errors, in which a model server may quote a key that it refuses."""
    found = [arguments.get("api_key")]
    for name in ("extra_headers", "extra_query", "headers"):
        if isinstance(values := arguments.get(name), Mapping):
            found += values.values()
    return [word for text in found if isinstance(text, str) for word in text.split()]


def with_lists(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Reads generators of messages, parts and tools into lists, so that both we and the SDK can go through them."""
    return {name: _listed(value) if name in _CONTENT else value for name, value in arguments.items()}


def _listed(value: Any, depth: int = 8) -> Any:
    """Returns the very same object if it holds no generator."""
    if not depth or isinstance(value, str | IOBase):
        return value
    if isinstance(value, Iterator | ValuesView):
        return [_listed(item, depth - 1) for item in value]
    if isinstance(value, list | tuple):
        items = [_listed(item, depth - 1) for item in value]
        return value if all(new is old for new, old in zip(items, value, strict=False)) else items
    if isinstance(value, dict):
        fields = {key: _listed(item, depth - 1) for key, item in value.items()}
        return value if all(item is value[key] for key, item in fields.items()) else fields
    return value


def _copy(value: object, name: str, log: Log) -> Any:
    if isinstance(value, Iterator):
        log.once(
            f"generator {name}",
            f"`{name}` is a generator, and reading it here would leave the model nothing. "
            "Pass a list, or make the call through observatory.model().",
        )
    return without_files(snapshot(list(value) if isinstance(value, ValuesView) else value))


def _are_messages(value: Any) -> bool:
    return isinstance(value, list) and any(
        isinstance(item, dict) and item.keys() & {"role", "call_id"} for item in value
    )


def _is_setting(name: str, value: object) -> bool:
    return name in _SETTINGS or (isinstance(value, int | float) and name not in _TRANSPORT)


def _setting(value: object) -> Any:
    if not isinstance(value, type):
        return snapshot(value)
    # The SDKs' `parse` takes a Pydantic class, whose schema a replay needs. Of any other class the name must do.
    with suppress(Exception):
        return {"type": "json_schema", "schema": snapshot(cast(Any, value).model_json_schema()), "strict": False}
    return value.__name__


def _without_logins(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_logins(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {key: item for key, item in value.items() if key not in _TOOL_LOGINS}
    return {key: item if key in _SCHEMAS else _without_logins(item) for key, item in kept.items()}
