"""Holds what is still to be sent, and updates it after each answer from the server."""

import json
import re
import threading
from typing import Any
from uuid import uuid4

from observatory_client._api import Failure
from observatory_client._encoding import shrink
from observatory_client._log import Log
from observatory_client._queue import Parcel, Queue

_BATCH_BYTES = 4 * 2**20
# This stays well under the server's limit of 32 MiB for a request.
_TURN_BYTES = 24 * 2**20
_MAX_SERVER_ERRORS = 10


class Outbox:
    """The outbox is thread-safe. Its lock is never held while a turn is cut, compressed or sent."""

    def __init__(self, queue_bytes: int, log: Log) -> None:
        self._lock = threading.RLock()
        self._queue, self._log = Queue(queue_bytes), log
        # A batch that is being sent cannot be evicted, so it must leave room in the queue for new turns.
        self._batch_bytes = self._full_batch_bytes = min(_BATCH_BYTES, queue_bytes // 2)
        self._dropped = 0
        # The report of dropped turns is kept across retries, so that the server counts them once.
        self._report: dict[str, Any] = {}

    def has_work(self) -> bool:
        with self._lock:
            return bool(self._queue.parcels or self._dropped or self._report.get("dropped"))

    def count_unconfirmed(self) -> int:
        with self._lock:
            waiting = sum(parcel.counts_as_turn for parcel in self._queue.parcels.values())
            return waiting + self._dropped + int(self._report.get("dropped", 0))

    def add(self, parcel: Parcel) -> None:
        max_bytes = min(_TURN_BYTES, self._queue.max_bytes // 2)
        body = parcel.body if len(parcel.body) <= max_bytes else shrink(parcel.body, max_bytes)
        with self._lock:
            if body is None:
                return self._lose(parcel, "it is too large to send")
            for evicted in self._queue.add(Parcel(parcel.id, body, parcel.counts_as_turn)):
                self._lose(evicted, f"the queue is full (queue_bytes is {self._queue.max_bytes:,})")

    def take_batch(self) -> tuple[list[Parcel], bytes]:
        with self._lock:
            batch = self._queue.next_batch(self._batch_bytes)
            for parcel in batch:
                parcel.sending = True
            if not self._report:
                self._report, self._dropped = {"batchId": str(uuid4()), "dropped": self._dropped}, 0
            head = json.dumps(self._report)[:-1].encode()
        return batch, b'%s,"turns":[%s]}' % (head, b",".join(parcel.body for parcel in batch))

    def settle(self, batch: list[Parcel], result: dict[str, Any]) -> None:
        with self._lock:
            self._report = {}
            # The limit that caused a 413 may have been lifted, or one odd turn may have been the cause.
            self._batch_bytes = min(self._batch_bytes * 5 // 4, self._full_batch_bytes)
            for problem in result.get("rejected", ()):
                why = f"the server rejected its {problem['field']}: {problem['message']}"
                self._discard(batch[problem["index"]], why)
            for parcel in batch:
                self._queue.remove(parcel)
        for problem in result.get("warnings", ()):
            warning = f"The server stored a turn, but its {problem['field']} {problem['message']}"
            self._log.once(re.sub(r"\d+", "", warning), warning)

    def split(self, batch: list[Parcel]) -> None:
        half = sum(len(parcel.body) for parcel in batch) // 2
        smaller = shrink(batch[0].body, half) if len(batch) == 1 else None
        with self._lock:
            for parcel in batch:
                parcel.sending = False
            if len(batch) > 1:
                self._batch_bytes = half
            elif smaller is None:
                self._discard(batch[0], "it is too large to send")
            elif self._queue.remove(batch[0]):
                self._queue.add(Parcel(batch[0].id, smaller, batch[0].counts_as_turn))

    def put_back(self, batch: list[Parcel], failure: Failure | None) -> None:
        with self._lock:
            for parcel in batch:
                parcel.sending = False
                if failure and failure.kind == "refused":
                    self._discard(parcel, str(failure))
                elif failure and failure.status == 500:
                    self._suspect(parcel)

    def _suspect(self, parcel: Parcel) -> None:
        """Moves the turn to the back of the queue, so that one that the server fails on cannot hold up the rest."""
        parcel.server_errors += 1
        if parcel.server_errors >= _MAX_SERVER_ERRORS:
            self._discard(parcel, "the server keeps failing on it")
        elif self._queue.remove(parcel):
            self._queue.add(parcel)

    def _discard(self, parcel: Parcel, why: str) -> None:
        if self._queue.remove(parcel):
            self._lose(parcel, why)

    def _lose(self, parcel: Parcel, why: str) -> None:
        if parcel.counts_as_turn:
            self._dropped += 1
            self._log.once(why, f"A turn was dropped: {why}. Drops are counted and reported to the server.")
