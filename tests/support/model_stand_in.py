"""A stand-in for a model server. Its model finds a word likely if the prompt holds it, and unlikely if not."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_WORD = re.compile(r"\w+")
_PIECE = re.compile(r"\w+|\W", re.DOTALL)


class StandIn:
    """`kind` is llama; hosted, which has no /tokenize; or careless, which has it but ignores the grammar."""

    def __init__(self):
        self.kind, self.models, self.pieces = "llama", ["stand-in"], []
        self.chats, self.headers = [], []
        self.write = lambda prompt: "Hello."
        # Given each chat request, it may return (status, body, headers) to answer with instead.
        self.intercept = lambda body: None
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
        """The recorded prompts that it was sent, so without the probe's."""
        return [text for body in self.chats if (text := body["messages"][-1]["content"]) != "Say hello."]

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
        if path == "/tokenize" and self.kind != "hosted":
            pieces = _PIECE.findall(body["content"])
            self.pieces += pieces
            return 200, {"tokens": [{"id": self.pieces.index(piece), "piece": piece} for piece in pieces]}, {}
        if path != "/v1/chat/completions":
            return 404, {"error": "Not found"}, {}
        self.chats.append(body)
        return self.intercept(body) or (200, {"choices": [self._choice(body)]}, {})

    def _choice(self, body):
        prompt = "\n".join(message["content"] or "" for message in body["messages"])
        if "grammar" in body and self.kind == "llama":
            pieces = [self.pieces[int(each)] for each in re.findall(r"<\[(\d+)\]>", body["grammar"])]
        else:
            pieces = _PIECE.findall(self.write(prompt))
        known, scored = set(_WORD.findall(prompt)), []
        for piece in pieces:
            is_likely = piece in known or not _WORD.match(piece)
            scored.append({"token": piece, "logprob": -0.1 if is_likely else -8.1})
            known.add(piece)
        logprobs = {"content": scored} if body.get("logprobs") else None
        return {"message": {"content": "".join(pieces)}, "logprobs": logprobs, "finish_reason": "stop"}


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
