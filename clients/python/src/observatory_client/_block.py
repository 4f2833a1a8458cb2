import time
from types import TracebackType
from typing import Self

from observatory_client._log import describe


class Block:
    """Works under `with` and `async with`, and never swallows an exception."""

    def __init__(self) -> None:
        self._duration_ms: float | None = None
        self._error: str | None = None
        self._start_clock()

    def __enter__(self) -> Self:
        self._begin()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._end(error)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._end(error)

    def _begin(self) -> None:
        self._start_clock()

    def _end(self, error: BaseException | None) -> None:
        self._duration_ms = (time.perf_counter() - self._started) * 1000
        # A streaming reply whose reader stops early has not failed.
        if error is not None and not isinstance(error, GeneratorExit):
            self._error = describe(error)

    def _start_clock(self) -> None:
        self._timestamp, self._started = time.time_ns() // 1_000_000, time.perf_counter()
