"""What we build on waitress's own classes, which a new version of it could change."""

import socket

import psutil
import pytest

from observatory_site.server.http import THREADS
from tests.support.turns import AGENT

pytestmark = pytest.mark.once


@pytest.mark.parametrize(
    ("header", "status", "code"),
    [("Content-Length: 9999999999", b"413", b"BODY_TOO_LARGE"), ("Content-Length: many", b"400", b"BAD_REQUEST")],
)
def test_a_request_that_waitress_itself_refuses_gets_the_envelope(sqlite_install, header, status, code):
    port = int(sqlite_install.serve().url.rpartition(":")[2])

    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(f"POST /api/agents/{AGENT}/turns HTTP/1.1\r\nHost: localhost\r\n{header}\r\n\r\n".encode())
        answer = connection.makefile("rb").read()

    assert answer.split()[1] == status
    assert b'"success": false' in answer and code in answer


def test_threads_are_started_only_as_requests_need_them(sqlite_install):
    server = sqlite_install.serve()

    assert {server.request("GET", "/healthz")[0] for _ in range(2 * THREADS)} == {200}
    assert psutil.Process(server.process.pid).num_threads() < THREADS
