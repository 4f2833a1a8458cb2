"""The background thread that sends batches. It lives only while there is something to send or to watch."""

import gzip
import logging
import math
import random
import threading
import time
from collections.abc import Callable

from observatory_client._api import Api, Failure
from observatory_client._log import Log, logger
from observatory_client._outbox import Outbox
from observatory_client._queue import Parcel

_LINGER = 0.5
_REQUEST_TIMEOUT = 30.0
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.25, 30.0


class Sender:
    def __init__(self, api: Api, queue_bytes: int, log: Log, note_running: Callable[[], bool]) -> None:
        """`note_running` queues the turns that have run long, and says whether any turn is open."""
        self._api, self._log, self._note_running = api, log, note_running
        self._outbox = Outbox(queue_bytes, log)
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._wanted = self._closed = self._is_behind = False
        self._due = math.inf
        self._not_before = 0.0
        self._failures = 0
        self._failure: Failure | None = None

    @property
    def is_failing(self) -> bool:
        return self._failures > 0

    def add(self, parcel: Parcel) -> None:
        self._outbox.add(parcel)
        with self._changed:
            if self._due == math.inf:
                self._due = time.monotonic() + _LINGER
            self.wake()

    def wake(self) -> None:
        with self._changed:
            self._wanted = True
            if self._thread is None and not self._closed:
                thread = threading.Thread(target=self._run, name="observatory-client", daemon=True)
                thread.start()
                self._thread = thread

    def flush(self, timeout: float, *, patient: bool) -> bool:
        """Returns whether everything was sent in time.

        A patient flush keeps retrying a server that is away; any other gives up at the first failure.
        """
        deadline = time.monotonic() + timeout
        with self._changed:
            if self._outbox.has_work() and not self._closed:
                self._due, self._failures, self._failure = 0.0, 0, None
                self.wake()
                self._changed.notify_all()
            while self._outbox.has_work():
                hopeless = self._failure is not None and not (patient and self._failure.kind == "away")
                if hopeless or self._closed or max(self._not_before, time.monotonic()) >= deadline:
                    return False
                self._changed.wait(min(deadline - time.monotonic(), threading.TIMEOUT_MAX))
        return True

    def deliver(self, timeout: float) -> None:
        """Waits until the queue is sent. After one wait in vain, it does not wait again until the server answers."""
        if not self._is_behind and not self.flush(timeout, patient=True):
            self._is_behind = True
            self._log.once("behind", "A pool's worker could not send its turns. They are lost if the pool ends first.")

    def close(self, timeout: float) -> None:
        self.flush(timeout, patient=True)
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        if lost := self._outbox.count_unconfirmed():
            logger.warning("Observatory: Stopped with %d turn(s) that the server has not confirmed.", lost)

    def _run(self) -> None:
        while True:
            self._wanted = watching = False
            with self._log.guard():
                watching = self._note_running()
            with self._changed:
                has_work = self._outbox.has_work()
                if self._closed or not (has_work or watching or self._wanted):
                    self._thread = None
                    return
                wait = max(self._due, self._not_before) - time.monotonic() if has_work else _LINGER
                if wait > 0:
                    self._changed.wait(min(wait, _LINGER))
                    continue
            self._attempt()

    def _attempt(self) -> None:
        batch, body = self._outbox.take_batch()
        failure, done = None, False
        with self._log.guard():
            failure = self._send(batch, body)
            done = failure is None
        if not done:
            self._outbox.put_back(batch, failure)
        with self._changed:
            now = time.monotonic()
            self._failure, self._failures = failure, 0 if done else self._failures + 1
            self._is_behind = self._is_behind and not done
            self._not_before = now + (failure.retry_after if failure else 0)
            self._due = now + _backoff(self._failures) if self._outbox.has_work() else math.inf
            self._changed.notify_all()

    def _send(self, batch: list[Parcel], body: bytes) -> Failure | None:
        """Returns the failure if the batch was not dealt with."""
        try:
            result = self._api.request("/turns", gzipped=gzip.compress(body, 1), timeout=_REQUEST_TIMEOUT)
        except Failure as failure:
            if failure.status == 413 and batch:
                self._outbox.split(batch)
                return None
            if not (isinstance(failure.details, dict) and "rejected" in failure.details):
                level = logging.WARNING if failure.kind == "away" else logging.ERROR
                self._log.once(failure.kind, str(failure), level)
                return failure
            result = failure.details
        self._log.forget("away", "key", "address")
        self._outbox.settle(batch, result)
        return None


def _backoff(failures: int) -> float:
    if not failures:
        return 0.0
    return min(_FIRST_BACKOFF * 2.0 ** min(failures - 1, 10), _LONGEST_BACKOFF) * random.uniform(0.75, 1)
