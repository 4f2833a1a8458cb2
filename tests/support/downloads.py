"""Exports that are too large for the buffers between a server and its reader."""

import http.client
import ssl
from urllib.parse import urlsplit

from tests.support.turns import AGENT, turn

EXPORT = f"/api/agents/{AGENT}/export"


def bulky_turns(count):
    """Each is exported as 360 KB, because JSON needs six characters for a control code."""
    return [turn(number, modelCalls=[{"response": "\x01" * 60_000}]) for number in range(count)]


def paused_download(url, key):
    """Returns the response, of which only the headers have been read. Closing it hangs up."""
    address = urlsplit(url)
    if address.scheme == "https":
        connection = http.client.HTTPSConnection(address.netloc, timeout=30, context=ssl._create_unverified_context())
    else:
        connection = http.client.HTTPConnection(address.netloc, timeout=30)
    connection.request("GET", address.path + EXPORT, headers={"X-API-KEY": key, "Connection": "close"})
    return connection.getresponse()
