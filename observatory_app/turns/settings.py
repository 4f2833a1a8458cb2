"""Translates a call's recorded settings, in any library's spelling, into those of OpenAI's chat completions."""

import re
from collections.abc import Mapping
from typing import Any

LIMIT = "max_tokens"
# With one of these, a call holds only what it adds to messages that the vendor keeps.
KEPT_BY_VENDOR = ("previous_response_id", "conversation")
_SYNONYMS = {
    "max_completion_tokens": LIMIT,
    "max_output_tokens": LIMIT,
    "stop_sequences": "stop",
}
# A seed is not among them, because reruns with one would agree and hide the noise that they are there to show.
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("temperature", "top_p", "frequency_penalty", "presence_penalty"), int | float),
    **dict.fromkeys((LIMIT, "top_k"), int),
    **dict.fromkeys(("reasoning_effort", "verbosity"), str),
    "stop": str | list,
    "response_format": dict,
    "parallel_tool_calls": bool,
    "tool_choice": str | dict,
}
_ABOUT_TOOLS = ("tool_choice", "parallel_tool_calls")
_TOOL_CHOICES = {"auto": "auto", "none": "none", "required": "required", "any": "required"}


def as_sent(recorded: Mapping[str, Any], *, has_tools: bool) -> dict[str, Any]:
    """Only settings that shape the reply are kept, so a recorded call can never name a model or an address."""
    spelled = {re.sub("(?=[A-Z])", "_", name).lower(): value for name, value in recorded.items()}
    named = {_SYNONYMS.get(name, name): value for name, value in spelled.items()}
    if isinstance(reasoning := named.get("reasoning"), dict):
        named.setdefault("reasoning_effort", reasoning.get("effort"))
    named["tool_choice"] = _tool_choice(named.get("tool_choice"))
    return {
        name: value
        for name, kind in _TYPES.items()
        if isinstance(value := named.get(name), kind) and value != [] and (has_tools or name not in _ABOUT_TOOLS)
    }


def _tool_choice(choice: Any) -> Any:
    if not isinstance(choice, dict):
        return _TOOL_CHOICES.get(str(choice))
    if name := choice.get("name") or choice.get("toolName"):
        return {"type": "function", "function": {"name": name}}
    return choice if "function" in choice else _TOOL_CHOICES.get(str(choice.get("type")))
