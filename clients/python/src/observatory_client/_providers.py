"""The decorator that records a function's results as a provider's entries."""

import inspect
import time
from collections.abc import AsyncGenerator, Callable, Generator, Mapping
from contextlib import suppress
from typing import Any

from observatory_client._log import describe
from observatory_client._recorder import Recorder
from observatory_client._snapshot import snapshot
from observatory_client._turn import Turn
from observatory_client._wrappers import Function, in_place_of, name_of

Enhancer = Callable[[Any], Mapping[str, Any] | None]


class _Run:
    """One run of a provider. Its time is that spent in its `with` blocks, so a generator's reader does not count."""

    def __init__(self, recorder: Recorder[Turn], name: str, enhance: Enhancer | None) -> None:
        self._recorder, self._name, self._enhance = recorder, name, enhance
        self._turn = recorder.open_turns.current()
        self._seconds = 0.0
        self._pieces: list[Any] | None = None

    def __enter__(self) -> None:
        self._started = time.perf_counter()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._seconds += time.perf_counter() - self._started
        if error is None:
            return
        if self._pieces is None:
            self.note(None, describe(error))
        else:
            is_end = isinstance(error, StopIteration | StopAsyncIteration | GeneratorExit)
            self.note_pieces(None if is_end else describe(error))

    def note(self, output: object, error: str | None = None) -> None:
        turn, self._turn = self._turn, None
        if turn is None or turn._has_ended:
            return
        with self._recorder.log.guard():
            enhanced = None if error else self._enhanced(output)
            turn._add_entry(self._name, output, enhanced=enhanced, duration_ms=self._seconds * 1000, error=error)

    def begin_pieces(self) -> None:
        self._turn, self._pieces = self._turn or self._recorder.open_turns.current(), []
        if self._turn:
            # The agent may never read the generator to its end.
            self._turn._before_end.append(self.note_pieces)

    def add_piece(self, piece: object) -> None:
        if self._turn and not self._turn._has_ended and self._pieces is not None:
            self._pieces.append(piece if isinstance(piece, str) else snapshot(piece))

    def note_pieces(self, error: str | None = None) -> None:
        pieces, self._pieces = self._pieces or [], []
        self.note("".join(pieces) if all(isinstance(piece, str) for piece in pieces) else pieces, error)

    def _enhanced(self, output: object) -> object:
        try:
            return self._enhance and self._enhance(output)
        except Exception as error:
            message = f"The enhancer of {self._name} raised {describe(error)}. The entry is kept without it."
            self._recorder.log.once(f"enhancer {self._name}", message)
            return None


def as_provider(function: Function, recorder: Recorder[Turn], name: str | None, enhance: Enhancer | None) -> Function:
    provider_name = name or name_of(function).upper()

    def plain(*args: Any, **kwargs: Any) -> Any:
        run = _Run(recorder, provider_name, enhance)
        with run:
            output = function(*args, **kwargs)
        # This happens with an async function behind a plain decorator, and with an async __call__.
        return _awaited(run, output) if inspect.iscoroutine(output) else _noted(run, output)

    return in_place_of(function, plain)


async def _awaited(run: _Run, pending: Any) -> Any:
    with run:
        output = await pending
    return _noted(run, output)


def _noted(run: _Run, output: Any) -> Any:
    if inspect.isgenerator(output):
        return _relay(run, output)
    if inspect.isasyncgen(output):
        return _relay_async(run, output)
    run.note(output)
    return output


def _relay(run: _Run, pieces: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    run.begin_pieces()
    resume: Callable[[Any], Any] = pieces.send
    given: Any = None
    while True:
        try:
            with run:
                piece = resume(given)
        except StopIteration as end:
            return end.value
        run.add_piece(piece)
        try:
            resume, given = pieces.send, (yield piece)
        except BaseException as error:
            resume, given = pieces.throw, error


async def _relay_async(run: _Run, pieces: AsyncGenerator[Any, Any]) -> AsyncGenerator[Any, Any]:
    run.begin_pieces()
    resume: Callable[[Any], Any] = pieces.asend
    given: Any = None
    with suppress(StopAsyncIteration):
        while True:
            with run:
                piece = await resume(given)
            run.add_piece(piece)
            try:
                resume, given = pieces.asend, (yield piece)
            except GeneratorExit:
                # A loop that shuts down may have closed it already, and only `aclose` allows for that.
                run.note_pieces()
                await pieces.aclose()
                raise
            except BaseException as error:
                resume, given = pieces.athrow, error
