"""Makes one request to the server, and works out what its failure means."""

import json
import re
import time
import urllib.error
import urllib.request
from email.message import Message
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import Any, Literal
from urllib.parse import urlsplit

# An "away" failure may pass by itself, "key" and "address" need the operator, and "refused" concerns one request.
Kind = Literal["away", "key", "address", "refused"]

_LONGEST_RETRY_AFTER = 3600.0
_EXPLANATIONS = {
    "away": "{url} is not answering ({cause}). Is the server running, and OBSERVATORY_URL right?",
    "key": "{url} refused OBSERVATORY_API_KEY: {cause}",
    "address": "{url} does not answer as an Observatory server ({cause}). Check OBSERVATORY_URL.",
    "refused": "{url} refused a request: {cause}",
}


class ObservatoryError(Exception):
    """Only a client made with `strict=True` raises this. `status` is the HTTP status, if there was an answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Failure(ObservatoryError):
    def __init__(self, kind: Kind, url: str, cause: str, status: int | None = None) -> None:
        super().__init__(_EXPLANATIONS[kind].format(url=url, cause=cause), status)
        self.kind = kind
        self.details: Any = None
        self.retry_after = 0.0


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Refuses redirects, because following one would hand the key to another host."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class Api:
    def __init__(self, url: str, api_key: str, agent_id: str) -> None:
        if fault := _fault_in(url, api_key):
            raise ObservatoryError(fault)
        self._url, self._api_key, self._agent_id = url.rstrip("/"), api_key, agent_id
        is_local = urlsplit(url).hostname in ("127.0.0.1", "::1", "localhost")
        self._opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({} if is_local else None))

    def request(self, path: str, *, timeout: float, gzipped: bytes | None = None) -> Any:
        """Returns the answer's `data`, or raises Failure."""
        headers = {"X-API-KEY": self._api_key, "User-Agent": "observatory-client"}
        if gzipped:
            headers |= {"Content-Type": "application/json", "Content-Encoding": "gzip"}
        request = urllib.request.Request(f"{self._url}/api/agents/{self._agent_id}{path}", gzipped, headers)
        try:
            try:
                response = self._opener.open(request, timeout=timeout)
            except urllib.error.HTTPError as refusal:
                response = refusal
            with response:
                content = response.read()
        except (OSError, HTTPException, ValueError) as error:
            raise Failure("away", self._url, str(getattr(error, "reason", error))) from None
        return self._interpret(response.status, response.headers, _as_dict(content))

    def _interpret(self, status: int, headers: Message, body: dict[str, Any]) -> Any:
        if status < 300 and body.get("success") is True and isinstance(body.get("data"), dict):
            return body["data"]
        error = body["error"] if isinstance(body.get("error"), dict) else {}
        plain = f"it redirects to {headers['Location']}" if "Location" in headers else f"HTTP {status}"
        failure = Failure(_kind_of(status, str(error.get("code"))), self._url, error.get("message") or plain, status)
        failure.details = error.get("details")
        failure.retry_after = _seconds_to_wait(headers.get("Retry-After", ""))
        raise failure


def _fault_in(url: str, api_key: str) -> str | None:
    if not url:
        return "OBSERVATORY_URL is not set"
    if not re.fullmatch(r"(?i)https?://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?(/[^?#\s]*)?", url):
        return "OBSERVATORY_URL must look like http://127.0.0.1:8000, without a password or a query"
    if not api_key:
        return "OBSERVATORY_API_KEY is not set (make a key with `observatory create_key NAME`)"
    return None if re.fullmatch(r"[!-~]+", api_key) else "OBSERVATORY_API_KEY holds a character that no key has"


def _kind_of(status: int, code: str) -> Kind:
    if status in (401, 403):
        return "key"
    if status in (408, 429) or status >= 500:
        return "away"
    return "refused" if status == 413 or code.startswith(("INVALID_", "MISSING_")) else "address"


def _as_dict(content: bytes) -> dict[str, Any]:
    try:
        body = json.loads(content)
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _seconds_to_wait(header: str) -> float:
    try:
        wait = float(header) if header[:1].isdigit() else parsedate_to_datetime(header).timestamp() - time.time()
    except ValueError:
        return 0.0
    return min(max(wait, 0.0), _LONGEST_RETRY_AFTER)
