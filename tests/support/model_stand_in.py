"""A stand-in for a model server. Its model finds a word likely if the prompt holds it, and unlikely if not."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-stand-in-0123456789"
_WORD = re.compile(r"\w+")
_PIECE = re.compile(r"\w+|\W", re.DOTALL)


class StandIn:
    """`kind` is llama; hosted, which has no /tokenize; careless, which has it but ignores the grammar; or one that
    scores a prompt as its maker's documentation says: vllm, together or fireworks.
    """

    def __init__(self):
        self.kind, self.models, self.pieces = "llama", ["stand-in"], []
        self.chats, self.headers = [], []
        self.write = lambda prompt: "Hello."
        # Given the two replies that it is asked to compare, it returns its answer.
        self.judge = lambda first, second: "Hello."
        self.template = "<|im_start|>assistant\n"
        # Given each chat request, it may return (status, body, headers) to answer with instead.
        self.intercept = lambda body: None
        # If set, the stand-in has the Responses API too, and this returns its (status, body, headers).
        self.respond = None
        self.released = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def prompts(self):
        """The last message of each recorded request that it was sent."""
        return [body["messages"][-1]["content"] for body in self.recorded]

    @property
    def recorded(self):
        """The requests that are neither a probe nor a question to the judge."""
        return [body for body in self.chats if body["messages"][0]["content"] != "Say hello." and not _pair(body)]

    def after(self, count, answer):
        """Once it has answered `count` recorded prompts, it answers with this; "hang" waits for `released`."""

        def intercept(body):
            if len(self.prompts) <= count or self.released.is_set():
                return None
            return self.released.wait(60) and None if answer == "hang" else answer

        self.intercept = intercept

    def answer(self, path, body):
        if path == "/v1/models":
            return 200, {"data": [{"id": name} for name in self.models]}, {}
        if path == "/apply-template" and self.kind == "llama":
            return 200, {"prompt": self.template}, {}
        if path == "/tokenize" and self.kind in ("llama", "careless"):
            pieces = _PIECE.findall(body["content"])
            self.pieces += pieces
            return 200, {"tokens": [{"id": self.pieces.index(piece), "piece": piece} for piece in pieces]}, {}
        if path == "/v1/responses" and self.respond:
            return self.respond(body)
        if path != "/v1/chat/completions":
            return 404, {"error": "Not found"}, {}
        self.chats.append(body)
        if answer := self.intercept(body):
            return answer
        if pair := _pair(body):
            return completion(self.judge(*pair))
        return 200, self._scored_prompt(body) or {"choices": [self._choice(body)]}, {}

    def _scored_prompt(self, body):
        pieces = _PIECE.findall("\n".join(message["content"] or "" for message in body["messages"]))
        if self.kind == "vllm" and body.get("prompt_logprobs") and body["continue_final_message"]:
            likeliest = {"0": {"logprob": -0.01, "rank": 1, "decoded_token": "the"}}
            places = [
                likeliest | {"7": {"logprob": logprob, "rank": 9, "decoded_token": piece}}
                for piece, logprob in zip(pieces, _logprobs(pieces, ""), strict=True)
            ]
            return {"choices": [{"message": {"content": "."}}], "prompt_logprobs": [None, *places[1:]]}
        if self.kind not in ("together", "fireworks") or not (body.get("echo") and body.get("logprobs")):
            return None
        pieces += ["<|im_end|>", "\n", "<|im_start|>", "assistant", *(["."] if self.kind == "fireworks" else [])]
        listed = {"tokens": pieces, "token_logprobs": [None, *_logprobs(pieces, "")[1:]]}
        if self.kind == "together":
            return {"choices": [{"message": {"content": "."}}], "prompt": [{"logprobs": listed}]}
        return {"choices": [{"message": {"content": "".join(pieces)}, "logprobs": listed}]}

    def _choice(self, body):
        prompt = "\n".join(message["content"] or "" for message in body["messages"])
        if "grammar" in body and self.kind == "llama":
            pieces = [self.pieces[int(each)] for each in re.findall(r"<\[(\d+)\]>", body["grammar"])]
        else:
            pieces = _PIECE.findall(self.write(prompt))
        scored = [{"token": t, "logprob": p} for t, p in zip(pieces, _logprobs(pieces, prompt), strict=True)]
        logprobs = {"content": scored} if body.get("logprobs") else None
        return {"message": {"content": "".join(pieces)}, "logprobs": logprobs, "finish_reason": "stop"}


def completion(content=None, *, finish_reason="stop", usage=None, **message):
    """An answer for `intercept` to give."""
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return 200, {"choices": [choice], "usage": usage}, {}


def _logprobs(pieces, prompt):
    known, found = set(_WORD.findall(prompt)), []
    for piece in pieces:
        found.append(-0.1 if piece in known or not _WORD.match(piece) else -8.1)
        known.add(piece)
    return found


def _pair(body):
    if not (body["messages"][0]["content"] or "").startswith("You compare two replies"):
        return None
    data = json.JSONDecoder().raw_decode(body["messages"][-1]["content"])[0]
    return data["first_reply"], data["second_reply"]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.stand_in.headers.append(self.headers)
        status, body, headers = self.server.stand_in.answer(self.path.partition("?")[0], json.loads(raw or "{}"))
        try:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())
        except ConnectionError:
            pass

    do_GET = do_POST

    def log_message(self, *_):
        pass
