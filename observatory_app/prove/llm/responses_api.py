"""Says a chat in OpenAI's Responses API, which alone lets its newer models reason while they have tools."""

from collections.abc import Iterator
from typing import Any

from observatory_app.prove.llm.answers import Answer
from observatory_app.prove.llm.errors import MALFORMED

_LIMITS = ("max_tokens", "max_completion_tokens")
_LEAST_TOKENS = 16
_ENDINGS = {"max_output_tokens": "length", "content_filter": "content_filter"}


def as_responses_request(chat_body: dict[str, Any]) -> dict[str, Any]:
    """A setting that this API lacks stays in, so that the endpoint refuses it and the result names it."""
    # By default OpenAI would keep the recorded prompt.
    body: dict[str, Any] = {"store": False}
    for name, value in chat_body.items():
        if name == "messages":
            body["input"] = [item for message in value for item in _items(message)]
        elif name == "tools":
            body[name] = list(map(_unnested, value))
        elif name == "tool_choice":
            body[name] = _unnested(value)
        elif name == "response_format":
            body.setdefault("text", {})["format"] = _unnested(value)
        elif name == "verbosity":
            body.setdefault("text", {})[name] = value
        elif name == "reasoning_effort":
            body["reasoning"] = {"effort": value}
        elif name in _LIMITS:
            body["max_output_tokens"] = max(value, _LEAST_TOKENS)
        else:
            body[name] = value
    return body


def as_completion(answer: Answer) -> Answer:
    """An answer of another shape shows that the endpoint lacks this API, just as a 404 does."""
    if answer.status != 200:
        return answer
    try:
        return answer._replace(body=_completion(answer.body))
    except MALFORMED:
        return answer._replace(status=404)


def _items(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if message["role"] == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
    elif message["content"] is not None:
        yield {"role": message["role"], "content": message["content"]}
    for call in message.get("tool_calls", ()):
        yield {"type": "function_call", "call_id": call["id"], **call["function"]}


def _unnested(value: Any) -> Any:
    """Chat completions put an object's fields under the name of its type, and this API puts them beside the type."""
    if not isinstance(value, dict):
        return value
    flat = {"type": value["type"], **value.get(value["type"], {})}
    return flat | {"tools": list(map(_unnested, flat["tools"]))} if "tools" in flat else flat


def _completion(response: dict[str, Any]) -> dict[str, Any]:
    parts = [part for item in response["output"] if item["type"] == "message" for part in item["content"]]
    message = {
        "content": "\n".join(part["text"] for part in parts if part["type"] == "output_text"),
        "refusal": any(part["type"] == "refusal" for part in parts),
        "tool_calls": [{"function": item} for item in response["output"] if item["type"] == "function_call"],
    }
    ending = _ENDINGS.get((response.get("incomplete_details") or {}).get("reason", ""), "stop")
    usage = response.get("usage") or {}
    return {
        "choices": [{"message": message, "finish_reason": ending}],
        "usage": {
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens_details": usage.get("output_tokens_details"),
        },
    }
