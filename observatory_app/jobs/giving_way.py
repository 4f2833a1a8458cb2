"""Lets a read go before background work. Python runs one thread at a time, so a job would slow it at every query."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# A read that lasts longer is a download, or is itself waiting for a job.
PATIENCE_SECONDS = 1.0

_changed = threading.Condition()
_began_at: dict[int, float] = {}


@contextmanager
def reading() -> Iterator[None]:
    with _changed:
        _began_at[threading.get_ident()] = time.monotonic()
    try:
        yield
    finally:
        with _changed:
            del _began_at[threading.get_ident()]
            _changed.notify_all()


def give_way() -> None:
    """Waits for the reads that are under way now. It ignores those that begin meanwhile, so no job starves."""
    with _changed:
        if earlier := {each for each in _began_at.items() if each[0] != threading.get_ident()}:
            patience = max(began for _, began in earlier) + PATIENCE_SECONDS - time.monotonic()
            _changed.wait_for(lambda: earlier.isdisjoint(_began_at.items()), patience)
