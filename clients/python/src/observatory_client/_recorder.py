"""One client's open turns, and its sender."""

import atexit
import multiprocessing
import os
import time
from multiprocessing.util import Finalize
from typing import Any, Generic, Protocol, TypeVar
from uuid import uuid4

from observatory_client._api import Api
from observatory_client._encoding import Masker
from observatory_client._log import Log
from observatory_client._open_turns import OpenTurns
from observatory_client._queue import Parcel
from observatory_client._recent import RecentTurns
from observatory_client._sender import Sender

CLOSE_TIMEOUT = 3.0
_RUNNING_AFTER, _PROGRESS_EVERY = 1.0, 15.0


class Recordable(Protocol):
    """The part of a turn that the recorder uses."""

    _block_id: str
    _has_ended: bool

    def _to_wire(self) -> dict[str, Any]: ...


T = TypeVar("T", bound=Recordable)


class Recorder(Generic[T]):
    def __init__(self, api: Api | None, *, masker: Masker, queue_bytes: int, capture_data: bool, log: Log) -> None:
        self.capture_data, self.log = capture_data, log
        self.open_turns, self.recent = OpenTurns[T](), RecentTurns()
        self._api, self._masker, self._queue_bytes = api, masker, queue_bytes
        self._senders: dict[int, Sender] = {}
        self._report_at: dict[T, float] = {}
        self._closed = False

    @property
    def sender(self) -> Sender | None:
        """Returns this process's sender.

        A forked child gets its own, because it inherits no thread and must not send its parent's queue again.
        """
        if self._api is None or self._closed:
            return None
        pid = os.getpid()
        if pid not in self._senders:
            if self._senders:
                self._report_at = {}
            made = Sender(self._api, self._queue_bytes, self.log, self._note_running)
            if self._senders.setdefault(pid, made) is made:
                atexit.register(self.close)
                # The children of multiprocessing skip atexit, but they run this.
                Finalize(None, self.close, exitpriority=0)
        return self._senders[pid]

    def begin(self, turn: T) -> None:
        self.open_turns.enter(turn)
        if sender := self.sender:
            self._report_at[turn] = time.monotonic() + _RUNNING_AFTER
            sender.wake()

    def end(self, turn: T) -> None:
        self._report_at.pop(turn, None)
        if self._closed:
            self.log.once("closed", "A turn ended after close(), and is not sent.")
        self._submit(turn)
        if _is_pool_worker() and (sender := self.sender):
            sender.deliver(CLOSE_TIMEOUT)

    def send_score(self, subject: dict[str, str], score: dict[str, Any]) -> None:
        """A score travels in the turns' queue, and so is masked and retried as they are."""
        if sender := self.sender:
            body = self._masker.encode({**subject, "scores": [score]})
            sender.add(Parcel(str(uuid4()), body, counts_as_turn=True))

    def close(self, timeout: float = CLOSE_TIMEOUT) -> None:
        with self.log.guard():
            if os.getpid() in self._senders and (sender := self.sender):
                for turn in list(self._report_at):
                    self._submit(turn)
                self._closed = True
                sender.close(timeout)
        self._closed = True
        atexit.unregister(self.close)

    def _note_running(self) -> bool:
        now = time.monotonic()
        for turn, due in self._report_at.copy().items():
            if due <= now:
                self._report_at[turn] = now + _PROGRESS_EVERY
                self._submit(turn)
            # Another thread may have ended the turn just now.
            if turn._has_ended:
                self._report_at.pop(turn, None)
        return bool(self._report_at)

    def _submit(self, turn: T) -> None:
        if sender := self.sender:
            has_ended = turn._has_ended
            sender.add(Parcel(turn._block_id, self._masker.encode(turn._to_wire()), counts_as_turn=has_ended))


def _is_pool_worker() -> bool:
    """A pool kills its workers as soon as it has their results, and they run no exit handler."""
    return "PoolWorker-" in multiprocessing.current_process().name
