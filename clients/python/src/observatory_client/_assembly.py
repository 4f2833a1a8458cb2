"""Puts the events of a stream back together into the response that the same API gives without streaming."""

from typing import Any

from observatory_client._snapshot import fields_of

Json = dict[str, Any]


def is_event(value: object) -> bool:
    """Says whether a stream could begin with this value."""
    event = fields_of(value)
    return isinstance(event, dict) and (
        event.get("type") in ("message_start", "response.created", "response.queued")
        or (event.get("type") == "chunk" and "chunk" in event and "snapshot" in event)
        or event.get("object") == "chat.completion.chunk"
        # Azure begins with a chunk that has no name.
        or (event.get("object") == "" and "choices" in event)
    )


class Assembly:
    """After any event, `response` holds all that has arrived."""

    def __init__(self) -> None:
        self.response: Json = {}
        self.error: str | None = None
        # These are the tool calls, blocks or items of the response, by the index that its events give them.
        self._parts: dict[object, Json] = {}

    def add(self, value: object) -> None:
        event = fields_of(value)
        kind = event.get("type") or ""
        if kind == "chunk":
            self._add_chat_chunk(event["chunk"])
        elif "choices" in event:
            self._add_chat_chunk(event)
        elif kind.startswith("response."):
            self._add_responses_event(kind.removeprefix("response."), event)
        elif kind == "error":
            self.error = event.get("message") or "The stream reported an error."
        else:
            self._add_anthropic_event(kind, event)

    def _add_chat_chunk(self, chunk: Json) -> None:
        self.response |= {name: chunk[name] for name in ("model", "usage") if chunk.get(name)}
        message = self.response.setdefault("choices", [{"message": {"role": "assistant"}}])[0]["message"]
        for choice in chunk["choices"] or ():
            # The server keeps only the first of several choices.
            if choice.get("index") or not (delta := choice.get("delta")):
                continue
            _extend(message, delta, "content", "refusal", "reasoning", "reasoning_content")
            if delta.get("function_call"):
                _extend(message.setdefault("function_call", {}), delta["function_call"], "name", "arguments")
            for piece in delta.get("tool_calls") or ():
                self._add_tool_call(message, piece)

    def _add_tool_call(self, message: Json, piece: Json) -> None:
        call = self._parts.get(piece.get("index"))
        # Some compatible servers give every call the same index, or none.
        if call is None or (piece.get("id") and piece["id"] != call["id"]):
            call = self._parts[piece.get("index")] = {"id": piece.get("id")}
            message.setdefault("tool_calls", []).append(call)
        for kind in ("function", "custom"):
            if given := piece.get(kind):
                called = call.setdefault(kind, {})
                called["name"] = called.get("name") or given.get("name")
                _extend(called, given, "arguments", "input")

    def _add_responses_event(self, kind: str, event: Json) -> None:
        if whole := event.get("response"):
            output = whole.get("output") or self.response.get("output") or []
            self.response = whole | {"object": "response", "output": output}
            self.error = (whole.get("error") or {}).get("message") or self.error
        elif kind in ("output_item.added", "output_item.done"):
            self._part(event["output_index"], "output").update(event["item"])
        elif kind in ("function_call_arguments.delta", "mcp_call_arguments.delta", "custom_tool_call_input.delta"):
            name = "input" if kind.startswith("custom") else "arguments"
            _extend(self._part(event["output_index"], "output"), {name: event["delta"]}, name)
        elif kind in ("output_text.delta", "refusal.delta", "reasoning_text.delta", "reasoning_summary_text.delta"):
            item, name = self._part(event["output_index"], "output"), "summary" if "summary" in kind else "content"
            item[name] = parts = item.get(name) or []
            if len(parts) <= (event.get(f"{name}_index") or 0):
                parts.append({"type": "text"})
            _extend(parts[-1], {"text": event["delta"]}, "text")

    def _add_anthropic_event(self, kind: str, event: Json) -> None:
        if kind == "message_start":
            message = event["message"]
            # Its count of output tokens is a placeholder until the last event.
            usage = (message.get("usage") or {}) | {"output_tokens": None}
            self.response = {"role": "assistant", "model": message.get("model"), "usage": usage, "content": []}
        elif kind == "content_block_start":
            self._part(event["index"], "content").update(event["content_block"])
        elif kind == "content_block_delta":
            block, delta = self._part(event["index"], "content"), event["delta"]
            _extend(block, delta, "text", "thinking")
            if delta.get("partial_json"):
                _extend(block, {"input": delta["partial_json"]}, "input")
            if delta.get("citation"):
                block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
        elif kind == "message_delta":
            counts = {name: count for name, count in (event.get("usage") or {}).items() if count is not None}
            self.response["usage"] = self.response.get("usage", {}) | counts

    def _part(self, index: int, field: str) -> Json:
        if index not in self._parts:
            self._parts[index] = {}
            self.response.setdefault(field, []).append(self._parts[index])
        return self._parts[index]


def _extend(whole: Json, piece: Json, *names: str) -> None:
    for name in names:
        if isinstance(text := piece.get(name), str):
            whole[name] = whole[name] + text if isinstance(whole.get(name), str) else text
