"""Listens to an SDK's stream as the agent reads it.

A wrapper would miss what a stream helper reads by itself, as in `text_stream`, and would fail `isinstance`. So the
agent keeps the SDK's own object, and we step in at `_iterator`, through which both SDKs draw every event.
"""

import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import aclosing, closing
from typing import Any

OnEvent = Callable[[object], None]
OnEnd = Callable[[BaseException | None], None]


def listen(stream: object, on_event: OnEvent, on_end: OnEnd) -> bool:
    """Returns False if this is no SDK's stream."""
    raw: Any = getattr(stream, "_raw_stream", stream)
    events = getattr(raw, "_iterator", None)
    if inspect.isasyncgen(events):
        raw._iterator = _relay_async(events, on_event, on_end)
    elif inspect.isgenerator(events):
        raw._iterator = _relay(events, on_event, on_end)
    else:
        return False
    return True


def _relay(events: Generator[Any, Any, Any], on_event: OnEvent, on_end: OnEnd) -> Generator[Any, None, None]:
    with closing(events):
        while True:
            try:
                event = next(events)
            except StopIteration:
                return on_end(None)
            except BaseException as error:
                on_end(error)
                raise
            on_event(event)
            yield event


async def _relay_async(events: AsyncGenerator[Any, Any], on_event: OnEvent, on_end: OnEnd) -> AsyncGenerator[Any, None]:
    async with aclosing(events):
        while True:
            try:
                event = await anext(events)
            except StopAsyncIteration:
                on_end(None)
                return
            except BaseException as error:
                on_end(error)
                raise
            on_event(event)
            yield event
