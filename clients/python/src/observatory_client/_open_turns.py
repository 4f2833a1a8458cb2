"""Knows which turn the running code belongs to.

A context variable follows code into tasks and threads, but a generator has no context of its own. Starlette resumes
one in a fresh context each time, and two that are read in turn share one. So while a generator holds a turn open, the
call stack is asked as well.
"""

import inspect
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from opcode import opmap
from types import FrameType
from typing import Generic, TypeVar

T = TypeVar("T")
# This is the argument of the RESUME instruction that follows an `await`.
_AFTER_AWAIT = 3


@dataclass(eq=False)
class _Place(Generic[T]):
    turn: T
    # This frame runs the turn's `with` statement. It is None once the turn has ended.
    frame: FrameType | None
    outer: "_Place[T] | None"
    in_generator: bool

    def is_within(self, other: "_Place[T]") -> bool:
        return self.outer is not None and (self.outer is other or self.outer.is_within(other))

    def is_at_yield(self) -> bool:
        if not self.in_generator or (frame := self.frame) is None or frame.f_back is not None:
            return False
        code, at = frame.f_code.co_code, frame.f_lasti
        return code[at + 1 if code[at] == opmap["RESUME"] else at + 3] & 3 != _AFTER_AWAIT


class OpenTurns(Generic[T]):
    def __init__(self) -> None:
        # The newest comes first.
        self._inherited: ContextVar[tuple[_Place[T], ...]] = ContextVar("observatory_turns", default=())
        self._places: dict[T, _Place[T]] = {}
        self._by_generator: dict[FrameType, _Place[T]] = {}

    def enter(self, turn: T) -> None:
        frame = _with_statement()
        in_generator = bool(frame.f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR))
        outer = self._current()
        # A turn that merely waits in another generator does not enclose this one.
        while outer and outer.is_at_yield():
            outer = outer.outer
        place = self._places[turn] = _Place(turn, frame, outer, in_generator)
        if in_generator:
            self._by_generator[frame] = place
        self._inherit(place)

    def leave(self, turn: T) -> None:
        if (place := self._places.pop(turn, None)) is None or (frame := place.frame) is None:
            return
        place.frame = None
        if place.outer and place.outer.frame is frame and place.in_generator:
            self._by_generator[frame] = place.outer
        else:
            self._by_generator.pop(frame, None)
        place.outer = None
        # A token cannot be used here, because a generator may end in another context than it began in.
        if place in (inherited := self._inherited.get()):
            self._inherited.set(tuple(each for each in inherited if each.frame))

    def current(self) -> T | None:
        place = self._current()
        return place.turn if place else None

    def _current(self) -> _Place[T] | None:
        inherited = self._inherited.get()
        newest = inherited[0] if inherited and inherited[0].frame else None
        if not self._by_generator and not (inherited and inherited[0].in_generator):
            return newest
        # A task that a generator awaits has none of its frames, and also inherits the turns of its paused siblings.
        if newest and newest.is_at_yield():
            siblings = (each for each in inherited if each.in_generator and not newest.is_within(each))
            newest = next((each for each in siblings if each.frame and not each.is_at_yield()), newest)
        on_stack = self._on_stack(inherited)
        if on_stack is None or (newest and newest.is_within(on_stack) and not newest.is_at_yield()):
            return newest
        if on_stack.in_generator:
            self._inherit(on_stack)
        return on_stack

    def _on_stack(self, inherited: tuple[_Place[T], ...]) -> _Place[T] | None:
        by_frame = {place.frame: place for place in reversed(inherited)}
        found = (self._by_generator.get(frame) or by_frame.get(frame) for frame in _stack())
        return next(filter(None, found), None)

    def _inherit(self, place: _Place[T]) -> None:
        self._inherited.set((place, *(each for each in self._inherited.get() if each.frame and each is not place)))


def _stack() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def _with_statement() -> FrameType:
    """Passes over our own frames, and those of the context managers that the agent has built around a turn."""
    for frame in _stack():
        is_ours = _module(frame).startswith(f"{__package__}.")
        is_manager = _is_entering(frame) or _module(frame) == "contextlib"
        is_managed = frame.f_back and _module(frame.f_back) == "contextlib" and _is_entering(frame.f_back)
        if not (is_ours or is_manager or is_managed):
            break
    return frame


def _is_entering(frame: FrameType) -> bool:
    return frame.f_code.co_name in ("__enter__", "__aenter__")


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
