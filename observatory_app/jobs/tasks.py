"""A task is a kind of background work. A job is one request for it."""

from collections.abc import Callable
from dataclasses import dataclass

# It gets the job's lease and then its arguments. It must be safe to run again after a crash at any point.
Work = Callable[..., None]


@dataclass(frozen=True)
class Task:
    name: str
    work: Work
    # A server runs one job of a lane at a time, and no lane waits for another.
    lane: str
    # A scheduled task runs again this many milliseconds after it ends.
    every: int | None
    # A server that lacks something, such as a model, leaves the job to one that has it.
    can_run: Callable[[], bool]


TASKS: dict[str, Task] = {}


def task(
    name: str, *, lane: str = "", every: int | None = None, can_run: Callable[[], bool] = lambda: True
) -> Callable[[Work], Task]:
    """Registers a task. Queued jobs hold its name, so the name must never change."""

    def register(work: Work) -> Task:
        TASKS[name] = Task(name, work, lane or name, every, can_run)
        return TASKS[name]

    return register
