"""Carries out one measurement. Each write is one statement, which has no effect once the run is withdrawn."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db import DatabaseError, InterfaceError

from observatory_app import times
from observatory_app.jobs.leases import Lease, Stopped
from observatory_app.llm.config import required_model
from observatory_app.llm.endpoint import Endpoint
from observatory_app.llm.errors import ModelError
from observatory_app.llm.transport import Transport
from observatory_app.measuring.calls import Calls
from observatory_app.measuring.estimates import estimate_for
from observatory_app.measuring.methods.scoring import measure_by_scoring
from observatory_app.measuring.methods.whatif import measure_by_whatif
from observatory_app.measuring.responses import readable
from observatory_app.measuring.shapes import Result
from observatory_app.measuring.subject import subject_of
from observatory_app.models import Measurement, Turn
from observatory_app.storage.reads import read_prompts, with_prompts

logger = logging.getLogger(__name__)
State, Method = Measurement.State, Measurement.Method

_EXPLAINED_CHARS = 2000


class _Withdrawn(Exception):
    """The measurement was cancelled, discarded, or started afresh."""


class Run:
    def __init__(self, lease: Lease, turn_id: int, run_id: UUID, report: Callable[[str], None]) -> None:
        self._row = Measurement.objects.filter(turn=turn_id, run_id=run_id, state__in=Measurement.ACTIVE)
        self._lease, self._turn_id, self._report = lease, turn_id, report
        self._waiting, self._progress = "", "Asking what the model can do"

    def carry_out(self) -> None:
        try:
            self._measure()
        except _Withdrawn:
            pass
        except ModelError as error:
            self._fail(error)
        except (Stopped, DatabaseError, InterfaceError):
            # The job stays in the queue, and its next attempt continues from the finished calls.
            raise
        except Exception:
            logger.exception("Measuring turn %s failed", self._turn_id)
            self._fail(ModelError("INTERNAL_ERROR", "Measuring failed unexpectedly; the server's log says where."))

    def _measure(self) -> None:
        self._write(state=State.RUNNING)
        measurement, turn = self._row.first(), with_prompts(Turn.objects.filter(pk=self._turn_id)).first()
        if measurement is None or turn is None:
            raise _Withdrawn
        config, record = required_model(), read_prompts(turn)
        if measurement.destination != config.destination:
            raise ModelError("MODEL_CHANGED", "Another model has been set up since this was asked for. Ask again.")
        subject = subject_of(record)
        with Transport(config, self._tick) as transport:
            endpoint = Endpoint(transport)
            model = endpoint.identify()
            method = measurement.method
            if method == Method.AUTO:
                method = Method.SCORE if endpoint.can_score() else Method.WHATIF
            elif method == Method.SCORE:
                endpoint.require_scoring()
            finished = measurement.finished_calls if model == measurement.model else {}
            most = estimate_for(subject, method).calls
            self._write(method=method, model=model, calls_most=most, finished_calls=finished)
            calls = Calls(endpoint, subject, finished, lambda calls: self._save(calls, most))
            verdicts = (measure_by_scoring if method == Method.SCORE else measure_by_whatif)(subject, calls)
        result: Result = {
            **verdicts,
            "model": model,
            "proxy": not is_same_model(model, record.main_call.model if record.main_call else ""),
            "explained": {"part": subject.target.part, "text": readable(subject.target)[:_EXPLAINED_CHARS]},
            "notes": sorted(calls.notes),
            "calls": len(calls.used),
            "finishedAt": times.now(),
        }
        self._write(
            state=State.DONE,
            results={**measurement.results, method: result},
            finished_calls={key: call for key, call in finished.items() if key not in calls.used},
            calls_done=len(calls.used),
            calls_most=len(calls.used),
        )

    def _save(self, calls: Calls, most: int) -> None:
        self._progress = f"{len(calls.used)} of at most {most} calls"
        self._write(finished_calls=calls.finished, calls_done=len(calls.used))

    def _tick(self, waiting: str) -> None:
        self._lease.check()
        self._report(waiting.removesuffix(".") or self._progress)
        if waiting != self._waiting:
            self._write(waiting=waiting)
        elif not self._row.exists():
            raise _Withdrawn

    def _write(self, *, waiting: str = "", **fields: Any) -> None:
        self._waiting = waiting
        if not self._row.update(waiting=waiting, **fields):
            raise _Withdrawn

    def _fail(self, error: ModelError) -> None:
        with suppress(_Withdrawn):
            self._write(state=State.FAILED, error_code=error.code, error=error.message)


def is_same_model(measuring: str, recorded: str) -> bool:
    """Compares the names, ignoring case, a vendor's prefix, and a file's folder and extension."""
    first, second = (name.lower().rpartition("/")[2].removesuffix(".gguf") for name in (measuring, recorded))
    return bool(first) and first == second
