"""Agents that write to a real server at once."""

import http.client
import itertools
import random
import threading
import time
from collections import Counter

from tests.support.turns import AGENT, prompted, turn_id

TURNS = f"/api/agents/{AGENT}/turns"


def bulky(number, **fields):
    noise = random.Random(number).randbytes(4000).hex()
    return prompted(number, texts={"CHARACTER": "You are a patient librarian.", "NOISE": noise}, **fields)


class Writers:
    """Each sends batches of three new turns until the `with` block ends or the server goes away."""

    def __init__(self, server, count, *, first_number=10_000, pause=0.0):
        self.server, self.pause = server, pause
        self.acknowledged, self.statuses = set(), Counter()
        self._numbers, self._stop = itertools.count(first_number, 3), threading.Event()
        self._threads = [threading.Thread(target=self._write) for _ in range(count)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join()

    def _write(self):
        while not self._stop.wait(self.pause):
            first = next(self._numbers)
            batch = [bulky(first + n, timestamp=int(time.time() * 1000), tags=[str(first)]) for n in range(3)]
            try:
                status = self.server.request("POST", TURNS, {"turns": batch})[0]
            except (OSError, http.client.HTTPException):
                return
            self.statuses[status] += 1
            if status == 200:
                self.acknowledged.update(turn_id(first + n) for n in range(3))
