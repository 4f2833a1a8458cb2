"""Keeps the model running beside a server. While it loads, and if it cannot, the rules go on alone."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from observatory_app.explain.meaning.model import Model, ModelProblem, chosen_name
from observatory_app.jobs.queue import new_work

logger = logging.getLogger(__name__)

_RESTART_SECONDS, _RETRY_SECONDS = 10, 600


@dataclass
class State:
    ready: Model | None = None
    is_loading: bool = False
    problem: str = ""

    @property
    def will_read(self) -> bool:
        return self.is_loading or self.ready is not None


STATE = State()


@contextmanager
def model_in_background() -> Iterator[None]:
    if not chosen_name():
        yield
        return
    model, stopping = Model(), threading.Event()
    STATE.is_loading = True
    threading.Thread(target=_keep_running, args=[model, stopping], name="meaning", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
        model.stop()


def _keep_running(model: Model, stopping: threading.Event) -> None:
    """A hub that was away may be back later, so a model that failed to load is tried again."""
    while not stopping.is_set():
        try:
            model.load(logger.info)
            STATE.ready, STATE.is_loading, STATE.problem = model, False, ""
            new_work.set()
            model.wait()
            problem, pause = "Its process ended, and is being started again.", _RESTART_SECONDS
        except (ModelProblem, OSError) as error:
            problem, pause = str(error), _RETRY_SECONDS
        STATE.ready, STATE.is_loading, STATE.problem = None, False, problem
        if not stopping.is_set():
            logger.warning("%s", cannot_read(model.name, problem))
        stopping.wait(pause)


def cannot_read(name: str, problem: str) -> str:
    return f"{name} (OBSERVATORY_CHECKER) cannot read for meaning, so the rules judge alone. {problem}"
