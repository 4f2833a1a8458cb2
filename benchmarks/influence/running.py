"""Runs the product's own methods on a case. Every call is saved, so a run can be stopped, resumed and judged again."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.influence.cases import Case
from observatory_app.analysis.overlap import text_overlap
from observatory_app.llm.endpoint import Endpoint
from observatory_app.measuring.calls import Calls
from observatory_app.measuring.shapes import Verdicts
from observatory_app.measuring.subject import Subject, subject_of

Method = Callable[[Subject, Calls], Verdicts]

# Below this score, shared words are mostly chance.
NOTABLE_OVERLAP = 0.1


class Outcome(NamedTuple):
    case: Case
    first: str | None
    named: list[str]
    calls: int
    seconds: float

    @property
    def is_right(self) -> bool:
        if len(self.case.causes) == 1:
            return self.first == self.case.causes[0]
        return set(self.case.causes) <= set(self.named) if self.case.causes else not self.named

    @property
    def is_exact(self) -> bool:
        """It named the causes and nothing else."""
        return set(self.named) == set(self.case.causes)


def by_overlap(case: Case) -> Outcome:
    """It names the providers that the turn page would quote."""
    started = time.perf_counter()
    found = text_overlap(case.record)
    named = [each["providerName"] for each in found if each["score"] >= NOTABLE_OVERLAP]
    return Outcome(case, found[0]["providerName"] if found else None, named, 0, time.perf_counter() - started)


def by_model(case: Case, method: Method, endpoint: Endpoint, folder: Path) -> Outcome:
    subject = subject_of(case.record)
    path = folder / f"{case.name}-{subject.fingerprint[:8]}.json"
    last = time.monotonic()

    def save(calls: Calls) -> None:
        nonlocal last
        newest = next(reversed(calls.finished.values()))
        newest["seconds"], last = time.monotonic() - last, time.monotonic()
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(calls.finished))
        draft.replace(path)

    calls = Calls(endpoint, subject, json.loads(path.read_text()) if path.exists() else {}, save)
    providers = method(subject, calls)["providers"]
    named = [each["providerName"] for each in providers if each["verdict"] in ("needed", "redundant")]
    first = providers[0]["providerName"] if providers[0]["effect"] > 0 else None
    return Outcome(case, first, named, len(calls.used), sum(calls.finished[key]["seconds"] for key in calls.used))
