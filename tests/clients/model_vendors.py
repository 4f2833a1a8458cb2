"""Stands in for the APIs of OpenAI and Anthropic, so that their real SDKs have something to talk to.

It answers with TEXT, and also calls `lookup` if it was given tools and no result yet. The model "breaks" fails after
two pieces of its text, and "refuses" quotes the key that it was given. In a chat completion that is not streamed,
"quotes" answers with nothing but its tool call, and then with that tool's result.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PIECES = ["Let me ", "look ", "that up ☕."]
TEXT = "".join(PIECES)
ARGUMENTS = {"order_id": "4417"}
_ARGUMENT_PIECES = ['{"order_', 'id": "4417"}']


class Vendors(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        if request["model"] == "refuses":
            return self._answer(401, json.dumps({"error": {"message": f"Bad key: {self.headers['Authorization']}"}}))
        api = {"completions": _chat, "responses": _responses, "messages": _messages}[
            self.path.partition("?")[0].rpartition("/")[2]
        ]
        calls_tool = "tools" in request and '"c1"' not in json.dumps(request)
        whole, events = api(request, calls_tool)
        if not request.get("stream"):
            return self._answer(200, json.dumps(whole))
        if request["model"] == "breaks":
            last = next(at for at, event in enumerate(events) if PIECES[1] in json.dumps(event))
            events = [*events[: last + 1], {"type": "error", "error": {"type": "api_error", "message": "Overloaded"}}]
        names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        body = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))
        self._answer(200, body, "text/event-stream")

    def _answer(self, status, body, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _chat(request, calls_tool):
    head = {"id": "chat1", "created": 1, "model": request["model"]}
    usage = {"prompt_tokens": 90, "completion_tokens": 12, "prompt_tokens_details": {"cached_tokens": 80}}
    usage["total_tokens"] = 102
    call = {"id": "c1", "type": "function", "function": {"name": "lookup", "arguments": json.dumps(ARGUMENTS)}}
    message = {"role": "assistant", "content": TEXT, "tool_calls": [call] if calls_tool else None}
    if request["model"] == "quotes":
        head["id"] = f"chat{len(request['messages'])}"
        message["content"] = None if calls_tool else request["messages"][-1]["content"]
    deltas = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in PIECES)]
    if calls_tool:
        deltas.append({"tool_calls": [call | {"index": 0, "function": {"name": "lookup", "arguments": ""}}]})
        deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in _ARGUMENT_PIECES]
    end = {"index": 0, "finish_reason": "tool_calls" if calls_tool else "stop"}
    chunks = [
        *({"choices": [{"index": 0, "delta": delta}]} for delta in deltas),
        {"choices": [end | {"delta": {}}]},
        {"choices": [], "usage": usage},
    ]
    whole = head | {"object": "chat.completion", "choices": [end | {"message": message}], "usage": usage}
    return whole, [head | {"object": "chat.completion.chunk"} | chunk for chunk in chunks]


def _responses(request, calls_tool):
    part = {"type": "output_text", "text": TEXT, "annotations": []}
    message = {"type": "message", "id": "m1", "role": "assistant", "status": "completed", "content": [part]}
    call = {"type": "function_call", "id": "f1", "call_id": "c1", "name": "lookup", "arguments": json.dumps(ARGUMENTS)}
    usage = {"input_tokens": 90, "output_tokens": 12, "input_tokens_details": {"cached_tokens": 80}}
    head = {"id": "r1", "object": "response", "model": request["model"], "tools": request.get("tools", [])}
    whole = head | {"status": "completed", "output": [message, call] if calls_tool else [message], "usage": usage}
    in_text, in_call = {"output_index": 0, "content_index": 0, "item_id": "m1"}, {"output_index": 1, "item_id": "f1"}
    events = [
        ("created", {"response": head | {"status": "in_progress", "output": []}}),
        ("output_item.added", {"output_index": 0, "item": message | {"content": []}}),
        ("content_part.added", in_text | {"part": part | {"text": ""}}),
        *(("output_text.delta", in_text | {"delta": piece, "logprobs": []}) for piece in PIECES),
        ("output_item.done", {"output_index": 0, "item": message}),
    ]
    if calls_tool:
        events += [
            ("output_item.added", {"output_index": 1, "item": call | {"arguments": ""}}),
            *(("function_call_arguments.delta", in_call | {"delta": piece}) for piece in _ARGUMENT_PIECES),
            ("output_item.done", {"output_index": 1, "item": call}),
        ]
    events.append(("completed", {"response": whole}))
    return whole, [{"type": f"response.{kind}", "sequence_number": at} | each for at, (kind, each) in enumerate(events)]


def _messages(request, calls_tool):
    text, call = {"type": "text", "text": TEXT}, {"type": "tool_use", "id": "c1", "name": "lookup", "input": ARGUMENTS}
    usage = {"input_tokens": 10, "cache_read_input_tokens": 80, "output_tokens": 12}
    head = {"id": "m1", "type": "message", "role": "assistant", "model": request["model"]}
    end = {"stop_reason": "tool_use" if calls_tool else "end_turn"}
    blocks = [(text | {"text": ""}, [{"type": "text_delta", "text": piece} for piece in PIECES])]
    if calls_tool:
        pieces = [{"type": "input_json_delta", "partial_json": piece} for piece in ["", *_ARGUMENT_PIECES]]
        blocks.append((call | {"input": {}}, pieces))
    events = [{"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}}]
    for index, (block, deltas) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": index},
        ]
    events += [{"type": "message_delta", "delta": end, "usage": {"output_tokens": 12}}, {"type": "message_stop"}]
    return head | end | {"content": [text, call] if calls_tool else [text], "usage": usage}, events
