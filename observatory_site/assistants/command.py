"""`observatory mcp`, which reaches the API across the network. Standard output is the protocol's alone."""

import argparse
import os
import re
import sys
from contextlib import suppress
from functools import partial
from typing import Any

import httpx

from observatory_site.assistants.api import Api, Problem
from observatory_site.assistants.extra import NO_SDK, has_sdk

_ABOUT = (
    "Answer a coding assistant over MCP, on standard input and output. "
    "It asks the server at OBSERVATORY_URL, with the key in OBSERVATORY_API_KEY."
)
_TIMEOUT = httpx.Timeout(120, connect=10)


def run(arguments: list[str]) -> None:
    argparse.ArgumentParser("observatory mcp", description=_ABOUT).parse_args(arguments)
    address, key = (os.environ.get(name, "").strip() for name in ("OBSERVATORY_URL", "OBSERVATORY_API_KEY"))
    if not has_sdk():
        sys.exit(f"observatory: {NO_SDK}")
    if not re.fullmatch(r"(?i)https?://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?(/[^?#\s]*)?", address):
        sys.exit("observatory: Set OBSERVATORY_URL, as in http://127.0.0.1:8000, without a password or a query.")
    if not re.fullmatch("[!-~]+", key):
        sys.exit("observatory: Set OBSERVATORY_API_KEY to a key, which `observatory create_key NAME` makes.")

    from observatory_site.assistants.server import serve_stdio

    address = address.rstrip("/")
    with httpx.Client(headers={"X-API-KEY": key}, timeout=_TIMEOUT) as client, suppress(KeyboardInterrupt):
        serve_stdio(Api(address, partial(_send, client, address)))


def _send(client: httpx.Client, address: str, method: str, path: str, body: Any) -> tuple[int, Any]:
    try:
        response = client.request(method, address + path, json=body)
    except httpx.InvalidURL as error:
        raise Problem(f"This cannot be asked of {address}: {error}") from None
    except httpx.HTTPError as error:
        cause = f"{type(error).__name__}: {error}"
        raise Problem(f"{address} did not answer ({cause}). Is it running, and OBSERVATORY_URL right?") from None
    try:
        return response.status_code, response.json()
    except ValueError:
        return response.status_code, None
