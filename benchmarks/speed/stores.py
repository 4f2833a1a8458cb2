"""Throwaway installations of Observatory, driven through its command and its API."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from benchmarks.speed.measuring import Client, Request, Server, cpu_seconds
from benchmarks.speed.turns import Turn

_COMMAND = (sys.executable, "-m", "observatory_site")
_LOG_IN = (
    "from django.test import Client; client = Client(); "
    "client.force_login(User.objects.get_or_create(username='admin', is_staff=True, is_superuser=True)[0]); "
    "print(client.session.session_key)"
)


class Store:
    """On SQLite, or in a database of its own on the PostgreSQL server at `postgres`. `with` removes it."""

    def __init__(self, postgres: str = "", *, command: Sequence[str] = _COMMAND) -> None:
        self.command = command
        self.folder = Path(tempfile.mkdtemp(prefix="observatory-bench-"))
        self._postgres, self._database = postgres, f"bench_{uuid.uuid4().hex}"
        self.env = {
            "OBSERVATORY_DATA_DIR": str(self.folder / "data"),
            "OBSERVATORY_MAX_ENTRIES": "0",
            "OBSERVATORY_RATE_LIMIT": "0",
            "DATABASE_URL": urlsplit(postgres)._replace(path=f"/{self._database}").geturl() if postgres else "",
        }
        self._administer(f"CREATE DATABASE {self._database}")

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.folder)
        self._administer(f"DROP DATABASE {self._database} WITH (FORCE)")

    def run(self, *arguments: str, lines: Iterable[Turn] = ()) -> float:
        """Returns the command's peak memory in MB. Its output is thrown away."""
        with (self.folder / "commands.log").open("w+") as log:
            env = os.environ | self.env
            process = subprocess.Popen(
                [*self.command, *arguments], env=env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=log
            )
            assert process.stdin
            with process.stdin:
                process.stdin.writelines(json.dumps(line).encode() + b"\n" for line in lines)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                log.seek(0)
                raise RuntimeError(f"{arguments} failed: {log.read()[-2000:]}")
        return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)

    def settle(self) -> None:
        """What PostgreSQL's autovacuum would have done by the time a store had grown this far."""
        self._administer("VACUUM ANALYZE", self.env["DATABASE_URL"])

    def serve(self) -> Server:
        command = [*self.command, "serve", "--port", "{port}"]
        return Server(command, self.env, health="/healthz", log=self.folder / "server.log")

    def client(self, server: Server) -> Client:
        return Client(server.port, self.credentials)

    def database_cpu_seconds(self) -> float:
        """Of this store's PostgreSQL connections, when they are processes of this machine."""
        backends = (p for p in psutil.process_iter(["cmdline"]) if self._database in " ".join(p.info["cmdline"] or ()))
        return cpu_seconds(backends) if self._postgres else 0

    @cached_property
    def credentials(self) -> dict[str, str]:
        key, session = (
            subprocess.check_output(
                [*self.command, *arguments], env=os.environ | self.env, text=True, stderr=subprocess.DEVNULL
            )
            for arguments in (["create_key", "bench", "--scopes", "read,write,delete"], ["shell", "-v0", "-c", _LOG_IN])
        )
        return {"X-API-KEY": key.strip(), "Cookie": f"observatory_session={session.strip()}"}

    def _administer(self, statement: str, url: str = "") -> None:
        if self._postgres:
            import psycopg

            with psycopg.connect(url or self._postgres, autocommit=True) as connection:
                connection.execute(statement.encode())


def batches(turns: Iterable[Turn], size: int = 20) -> Iterator[list[Turn]]:
    turns = iter(turns)
    while batch := list(itertools.islice(turns, size)):
        yield batch


def as_request(batch: list[Turn]) -> Request:
    body = json.dumps({"turns": batch}, ensure_ascii=False).encode()
    return Request(f"/api/agents/{batch[0]['agentId']}/turns", body, {"Content-Type": "application/json"})
