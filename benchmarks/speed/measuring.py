"""A server process, and the few ways in which the benchmarks look at one."""

import http.client
import os
import socket
import statistics
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_START_SECONDS = 300


@dataclass(frozen=True)
class Request:
    path: str
    body: bytes | None = None
    headers: Mapping[str, str] | None = None
    method: str | None = None
    statuses: tuple[int, ...] = (200,)


class Client:
    def __init__(self, port: int, headers: Mapping[str, str]) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)
        self._headers = headers

    def send(self, request: Request) -> bytes:
        method = request.method or ("GET" if request.body is None else "POST")
        headers = {**self._headers, **(request.headers or {})}
        try:
            self._connection.request(method, request.path, request.body, headers)
            response = self._connection.getresponse()
            content = response.read()
        except (OSError, http.client.HTTPException):
            self._connection.close()
            raise
        if response.status not in request.statuses:
            raise RuntimeError(f"{request.path} answered {response.status}: {content[:300]!r}")
        return content

    def reconnect(self) -> None:
        """A server closes a connection that has been idle for a while."""
        self._connection.close()

    def milliseconds(self, request: Request) -> float:
        began = time.perf_counter()
        self.send(request)
        return 1000 * (time.perf_counter() - began)


class Server:
    """`command` holds {port}. Started when made, and stopped by `with`."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], *, health: str, log: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as reserved:
            self.port = reserved.getsockname()[1]
        began = time.perf_counter()
        with log.open("a") as output:
            arguments = [part.replace("{port}", str(self.port)) for part in command]
            self._process = subprocess.Popen(arguments, env={**os.environ, **env}, stdout=output, stderr=output)
        while not self._answers(health):
            if self._process.poll() is not None or time.perf_counter() - began > _START_SECONDS:
                self.__exit__()
                raise RuntimeError(f"The server did not start; see {log}")
            time.sleep(0.01)
        self.start_seconds = time.perf_counter() - began

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        family = self._family() if self._process.poll() is None else []
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        for process in psutil.wait_procs(family, timeout=20)[1]:
            process.kill()

    def cpu_seconds(self) -> float:
        return cpu_seconds(self._family())

    def memory_bytes(self) -> int:
        return sum(process.memory_info().rss for process in self._family())

    def cap_memory(self, most_bytes: int) -> None:
        """This works on Linux only."""
        psutil.Process(self._process.pid).rlimit(psutil.RLIMIT_AS, (most_bytes, most_bytes))

    def peak_memory_bytes(self) -> int:
        """This works on Linux only."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])

    def _family(self) -> list[psutil.Process]:
        parent = psutil.Process(self._process.pid)
        return [parent, *parent.children(recursive=True)]

    def _answers(self, path: str) -> bool:
        try:
            return Client(self.port, {}).send(Request(path)) is not None
        except (OSError, http.client.HTTPException):
            return False


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def folder_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def p95(samples: Sequence[float]) -> float:
    return statistics.quantiles(samples, n=20, method="inclusive")[-1]


def print_row(name: str, first: float, second: float, unit: str) -> None:
    ratio = second / first
    shown = f"1/{1 / ratio:.1f}" if 0 < ratio < 0.6 else f"{ratio:.2f}×"
    print(f"| {name} | {first:,.1f} {unit} | {second:,.1f} {unit} | {shown} |", flush=True)


def print_heading(title: str, first: str, second: str) -> None:
    print(f"\n| {title} | {first} | {second} | Ratio |\n|---|--:|--:|--:|", flush=True)
