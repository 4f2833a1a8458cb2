"""Turns waiting to be sent, bounded in bytes. A newer copy of a turn takes the place of the older."""

from dataclasses import dataclass

# After this many 500s a turn is sent alone, in case it is their cause.
_SUSPECT_ERRORS = 2
_BATCH_TURNS = 200


@dataclass(eq=False)
class Parcel:
    id: str
    body: bytes
    # This is false for a copy of a running turn, because losing such a copy does not lose the turn.
    counts_as_turn: bool
    sending: bool = False
    server_errors: int = 0


class Queue:
    """The queue is not thread-safe, so the outbox holds its lock around every use."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.parcels: dict[str, Parcel] = {}
        self._bytes = 0

    def add(self, parcel: Parcel) -> list[Parcel]:
        """Queues the parcel, and returns the older ones that were evicted to make room."""
        if older := self.parcels.get(parcel.id):
            if older.counts_as_turn and not parcel.counts_as_turn:
                return []
            self.remove(older)
        self.parcels[parcel.id] = parcel
        self._bytes += len(parcel.body)
        evicted = []
        while self._bytes > self.max_bytes:
            evicted.append(next(each for each in self.parcels.values() if not each.sending))
            self.remove(evicted[-1])
        return evicted

    def remove(self, parcel: Parcel) -> bool:
        """Removes the parcel. Returns False if a newer copy has taken its place."""
        if self.parcels.get(parcel.id) is not parcel:
            return False
        del self.parcels[parcel.id]
        self._bytes -= len(parcel.body)
        return True

    def next_batch(self, max_bytes: int) -> list[Parcel]:
        """Returns the oldest turns that fit, and at least one. They stay queued until the server has them."""
        batch: list[Parcel] = []
        size = 0
        for parcel in self.parcels.values():
            alone = parcel.server_errors >= _SUSPECT_ERRORS
            size += len(parcel.body)
            if batch and (alone or size > max_bytes or len(batch) == _BATCH_TURNS):
                break
            batch.append(parcel)
            if alone:
                break
        return batch
