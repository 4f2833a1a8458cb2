"""Stands before the real server, and misbehaves on request."""

import gzip
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from tests.support.processes import http

HANG, LOSE_ANSWER = "hang", "lose the answer"


def until(check):
    for _ in range(600):
        if found := check():
            return found
        time.sleep(0.05)
    raise AssertionError("It never came true")


class Proxy(ThreadingHTTPServer):
    """`fault(request)` may return HANG, LOSE_ANSWER, or a status and headers."""

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.url = target, f"http://127.0.0.1:{self.server_port}"
        self.requests, self.closing = [], threading.Event()
        self.fault = lambda request: None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        text = gzip.decompress(body).decode()
        request = SimpleNamespace(path=self.path, at=time.monotonic(), text=text, batch=text and json.loads(text))
        self.server.requests.append(request)
        fault = self.server.fault(request)
        if fault == HANG:
            self.server.closing.wait()
        elif isinstance(fault, tuple):
            self._answer(*fault, b"<h1>Not today</h1>")
        else:
            headers = {name: self.headers[name] for name in ("X-API-KEY", "Content-Encoding") if name in self.headers}
            status, _, answer = http(self.command, self.server.target + self.path, body or None, headers)
            if fault != LOSE_ANSWER:
                self._answer(status, {}, json.dumps(answer).encode())

    do_GET = do_POST

    def _answer(self, status, headers, body):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
