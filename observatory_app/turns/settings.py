"""Translates a call's recorded settings, in any library's spelling, into those of OpenAI's chat completions."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from observatory_app.turns.schemas import as_json_schema

LIMIT = "max_tokens"
# With one of these, a call holds only what it adds to messages that the vendor keeps. A thread is Anthropic's.
KEPT_BY_OPENAI, THREAD = ("previous_response_id", "conversation"), "thread"
_FORMAT, _EFFORT, _CHOICE = "response_format", "reasoning_effort", "tool_choice"

# A seed is not among them, because reruns with one would agree and hide the noise that they are there to show.
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("temperature", "top_p", "min_p"), int | float),
    **dict.fromkeys(("frequency_penalty", "presence_penalty", "repetition_penalty"), int | float),
    **dict.fromkeys((LIMIT, "top_k"), int),
    **dict.fromkeys((_EFFORT, "verbosity"), str),
    **dict.fromkeys((_FORMAT, "thinking"), dict),
    "stop": str | list,
    "parallel_tool_calls": bool,
    _CHOICE: str | dict,
}
# These objects only hold settings. Those of the second kind lend them their name, as in `text.format`.
_WRAPPERS = ("generation_config", "inference_config")
_GROUPS = ("text", "reasoning", "output_config", "thinking_config", "tool_config", THREAD)
_SYNONYMS = {
    **dict.fromkeys(("max_completion_tokens", "max_output_tokens"), LIMIT),
    **dict.fromkeys(("text.format", "text_format", "output_config.format", "output_format"), _FORMAT),
    **dict.fromkeys(("response_schema", "response_json_schema", "response_mime_type"), _FORMAT),
    **dict.fromkeys(("reasoning.effort", "output_config.effort", "thinking_config.thinking_level"), _EFFORT),
    **dict.fromkeys(("function_call", "tool_config.function_calling_config", "tool_config.tool_choice"), _CHOICE),
    "stop_sequences": "stop",
    "text.verbosity": "verbosity",
}
# These shape a reply, but mean nothing to chat completions or to another model.
_UNSENDABLE = (
    *(*KEPT_BY_OPENAI, "thread.previous_message_id"),
    *("prompt", "logit_bias", "web_search_options", "max_tool_calls", "context_management"),
    *("reasoning.mode", "reasoning.max_tokens", "output_config.task_budget", "thinking_config.thinking_budget"),
)
# Libraries write these down though the agent did not set them, and some endpoints refuse them even so.
_DEFAULTS = {
    **dict.fromkeys(("frequency_penalty", "presence_penalty"), 0),
    **{name: {"type": "text"} for name in (_FORMAT, "text.format")},
    LIMIT: -1,
    "response_mime_type": "text/plain",
    "reasoning.mode": "standard",
}
ABOUT_TOOLS = (_CHOICE, "parallel_tool_calls")
_TOOL_CHOICES = {"auto": "auto", "none": "none", "required": "required", "any": "required"}


class Settings(NamedTuple):
    sent: dict[str, Any]
    # These are the names, as recorded, of the settings that shape the reply and cannot be sent.
    left_out: list[str]


def is_setting(name: str, value: Any) -> bool:
    """Tells a setting from the rest of a request, in which `text` or `prompt` may also be the model's input."""
    if (name := _snake(name)) in (*_WRAPPERS, *_GROUPS, "prompt"):
        return isinstance(value, dict)
    return name in (*_TYPES, *_SYNONYMS, *_UNSENDABLE, "seed")


def as_sent(recorded: Mapping[str, Any], *, functions: Collection[str]) -> Settings:
    """Only settings that shape the reply are kept, so a recorded call can never name a model or an address."""
    sent: dict[str, Any] = {}
    unsent: dict[str, str] = {}
    # A bare MIME type says less than the schema beside it, so it is read first and then replaced.
    for spelled, given in sorted(_flat(recorded), key=lambda pair: pair[0] != "response_mime_type"):
        name = _SYNONYMS.get(spelled, spelled)
        if given in (None, "", [], {}, _DEFAULTS.get(spelled)) or (name not in _TYPES and name not in _UNSENDABLE):
            continue
        value = _translated(name, spelled, given, functions)
        if name in ABOUT_TOOLS and not functions:
            continue
        if isinstance(value, _TYPES.get(name, ())):
            sent[name] = value
        else:
            unsent[spelled] = name
        if name == _CHOICE and isinstance(given, dict) and given.get("disable_parallel_tool_use") is True:
            sent["parallel_tool_calls"] = False
    ordered = {name: sent[name] for name in _TYPES if name in sent}
    return Settings(ordered, sorted(spelled for spelled, name in unsent.items() if name not in sent))


def thinking_budget(sent: Mapping[str, Any]) -> int:
    budget = sent.get("thinking", {}).get("budget_tokens")
    return budget if isinstance(budget, int) and budget > 0 else 0


def _flat(recorded: Mapping[str, Any], group: str = "") -> Iterator[tuple[str, Any]]:
    for spelled, value in recorded.items():
        name = group + _snake(spelled)
        if name in (*_WRAPPERS, *_GROUPS) and isinstance(value, dict):
            yield from _flat(value, f"{name}." if name in _GROUPS else "")
        else:
            yield name, value


def _snake(name: str) -> str:
    return re.sub("(?=[A-Z])", "_", name).lower()


def _translated(name: str, spelled: str, given: Any, functions: Collection[str]) -> Any:
    if name == _FORMAT:
        return _response_format(spelled, given)
    if name == _CHOICE:
        return _tool_choice(given, functions)
    if name == "thinking" and isinstance(given, dict):
        return {key: value for key, value in _flat(given) if key in ("type", "budget_tokens") and value} or None
    return given.lower() if name == _EFFORT and isinstance(given, str) else given


def _response_format(spelled: str, given: Any) -> dict[str, Any] | None:
    if given == "application/json":
        return {"type": "json_object"}
    if not isinstance(given, dict):
        return None
    if spelled in ("response_schema", "response_json_schema"):
        given = {"schema": given}
    described = given["json_schema"] if isinstance(given.get("json_schema"), dict) else given
    if not isinstance(schema := described.get("schema"), dict):
        return {"type": "json_object"} if given.get("type") in ("json_object", "json") else None
    # Anthropic always holds a model to the schema, and its compatible endpoint wants `strict` spelled out.
    is_strict = described.get("strict", spelled in ("output_config.format", "output_format")) is True
    named = {"name": "output"} | {key: described[key] for key in ("name", "description") if described.get(key)}
    return {"type": "json_schema", "json_schema": named | {"schema": as_json_schema(schema), "strict": is_strict}}


def _tool_choice(choice: Any, functions: Collection[str]) -> Any:
    """Returns None for the choice of a tool that is not sent, such as the vendor's own search."""
    match dict(_flat(choice)) if isinstance(choice, dict) else {"type": choice}:
        case {"type": "allowed_tools", "allowed_tools": dict(allowed)} | ({"type": "allowed_tools"} as allowed):
            listed = allowed.get("tools")
            chosen = [_tool_choice(each, functions) for each in listed] if isinstance(listed, list) else []
            among = {"mode": allowed.get("mode"), "tools": [each for each in chosen if isinstance(each, dict)]}
            return {"type": "allowed_tools", "allowed_tools": among} if among["tools"] else None
        case (
            {"function": {"name": str(name)}}
            | {"tool": {"name": str(name)}}
            | {"name": str(name)}
            | {"tool_name": str(name)}
            | {"allowed_function_names": [str(name)]}
        ):
            return {"type": "function", "function": {"name": name}} if name in functions else None
        case {"allowed_function_names": [_, _, *_]}:
            return None
        case {"type": str(mode)} | {"mode": str(mode)}:
            # LangChain also takes a bare name.
            return _TOOL_CHOICES.get(mode.lower()) or _tool_choice({"name": mode}, functions)
    # Bedrock's mode is the only key of an object.
    return _TOOL_CHOICES.get(next(iter(choice), "")) if isinstance(choice, dict) else None
