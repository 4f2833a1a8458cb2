"""The decorator that records a function's results as a provider's entries."""

import functools
import inspect
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from observatory_client._log import describe
from observatory_client._recorder import Recorder
from observatory_client._turn import Turn

Function = TypeVar("Function", bound=Callable[..., Any])
Enhancer = Callable[[Any], Mapping[str, Any] | None]


class _Run:
    def __init__(self, recorder: Recorder[Turn], name: str, enhance: Enhancer | None) -> None:
        self._recorder, self._name, self._enhance = recorder, name, enhance
        self._turn = recorder.current.get()
        self._started = time.perf_counter()

    def __enter__(self) -> "_Run":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is not None:
            self.note(None, describe(error))

    def note(self, output: object, error: str | None = None) -> None:
        if self._turn is None or self._turn._has_ended:
            return
        duration_ms = (time.perf_counter() - self._started) * 1000
        with self._recorder.log.guard():
            enhanced = None if error else self._enhanced(output)
            self._turn._add_entry(self._name, output, enhanced=enhanced, duration_ms=duration_ms, error=error)

    def _enhanced(self, output: object) -> object:
        try:
            return self._enhance and self._enhance(output)
        except Exception as error:
            message = f"The enhancer of {self._name} raised {describe(error)}. The entry is kept without it."
            self._recorder.log.once(f"enhancer {self._name}", message)
            return None


def as_provider(function: Function, recorder: Recorder[Turn], name: str | None, enhance: Enhancer | None) -> Function:
    provider_name = name or getattr(function, "__name__", type(function).__name__).upper()

    @functools.wraps(function)
    def plain(*args: Any, **kwargs: Any) -> Any:
        with _Run(recorder, provider_name, enhance) as run:
            output = function(*args, **kwargs)
        # This happens with an async function behind a plain decorator, and with an async __call__.
        if inspect.iscoroutine(output):
            return finish(run, output)
        run.note(output)
        return output

    @functools.wraps(function)
    async def awaited(*args: Any, **kwargs: Any) -> Any:
        return await plain(*args, **kwargs)

    async def finish(run: _Run, pending: Any) -> Any:
        with run:
            output = await pending
        run.note(output)
        return output

    return cast(Function, awaited if inspect.iscoroutinefunction(function) else plain)
