"""Traces with the model that reads for meaning, and measures what that costs."""

import statistics
import time
from collections.abc import Iterator

import psutil

from observatory_app.explain.meaning.judging import MeaningReader
from observatory_app.explain.meaning.model import Model
from observatory_app.explain.sources.comparing.rules import RULES
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.turns.records import TurnRecord

_SENTENCES = 3


def read_by(model: Model | None, record: TurnRecord) -> Tracer:
    """Reads the reply's sentences first, as a server does before any words are selected."""
    reader = model and MeaningReader(model)
    tracer = Tracer(record, checker=reader.checker if reader else RULES, with_trails=False)
    if reader:
        tracer.sentences()
        reader.close()
    return tracer


class Stopwatch:
    def __init__(self) -> None:
        self._seconds: list[float] = []
        self._began = time.perf_counter()

    def note(self, sentences: int) -> None:
        now = time.perf_counter()
        self._seconds += [now - self._began] * (sentences == _SENTENCES)
        self._began = now

    def report(self) -> Iterator[str]:
        if seconds := sorted(self._seconds):
            spread = f"median {statistics.median(seconds):.2f} s, p95 {seconds[len(seconds) * 95 // 100]:.2f} s"
            yield f"A reply of three sentences, of {len(seconds)}: {spread}"


def memory_of_checker() -> str:
    return f"The checker's process holds {sum(e.memory_info().rss for e in psutil.Process().children()) / 1e6:,.0f} MB"
