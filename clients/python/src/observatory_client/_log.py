import logging
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("observatory_client")
_MAX_TOPICS = 200


class Log:
    """Logs each problem once, so that a fault on every turn does not flood the agent's log."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def once(self, topic: str, message: str, level: int = logging.WARNING) -> None:
        if topic not in self._said and len(self._said) < _MAX_TOPICS:
            self._said.add(topic)
            logger.log(level, "Observatory: %s", message)

    def forget(self, *topics: str) -> None:
        self._said.difference_update(topics)

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Logs an exception in our own work instead of letting it reach the agent."""
        try:
            yield
        except Exception as error:
            self.once(describe(error), f"Part of a turn could not be recorded: {describe(error)}")


def describe(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        return type(error).__name__
