"""Runs the task queue's worker in a thread of the server, and queues again the jobs of servers that died."""

import logging
import threading
from uuid import UUID, uuid4

from django.db import connection, transaction
from django_tasks_db.management.commands.db_worker import Worker
from django_tasks_db.models import DBTaskResult

from observatory_app import times
from observatory_app.measuring.tasks import measure_turn
from observatory_app.models import Measurement

logger = logging.getLogger(__name__)

SILENCE_MS = 20_000
_POLL_SECONDS = 1
_STOP_SECONDS = 3


class WorkerThread(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="measuring", daemon=True)
        self._stopping = threading.Event()

    def run(self) -> None:
        pause = 0
        while not self._stopping.wait(pause):
            try:
                pause = 0 if work_once() else _POLL_SECONDS
            except Exception:
                logger.exception("The measuring queue failed, and will be tried again shortly")
                connection.close()
                pause = 10 * _POLL_SECONDS

    def stop(self) -> None:
        """The job in hand is left so that the next server takes it up at once."""
        from observatory_app.measuring.run import stopping

        self._stopping.set()
        stopping.set()
        self.join(_STOP_SECONDS)


def work_once() -> bool:
    """Runs one task, if there is one. With nothing to do it only reads, so recording never waits for it."""
    _requeue_abandoned()
    if not DBTaskResult.objects.ready().exists():
        return False
    Worker(
        queue_names=["*"],
        excluded_queue_names=[],
        backend_name="default",
        worker_id=uuid4().hex,
        batch=True,
        max_tasks=1,
        interval=0,
        startup_delay=False,
    ).run()
    DBTaskResult.objects.finished().delete()
    return True


def _requeue_abandoned() -> None:
    """The queue itself leaves a dead worker's task as running for ever."""
    silent = Measurement.objects.filter(state__in=Measurement.ACTIVE, beat_at__lt=times.now() - SILENCE_MS)
    abandoned = silent.exclude(run_id__in=DBTaskResult.objects.ready().values("id"))
    for turn_id, run_id in list(abandoned.values_list("turn", "run_id")):
        with transaction.atomic():
            # Of several servers that notice, one wins this update.
            if silent.filter(turn=turn_id, run_id=run_id).update(state=Measurement.State.QUEUED, beat_at=times.now()):
                DBTaskResult.objects.filter(id=run_id).delete()
                Measurement.objects.filter(turn=turn_id).update(run_id=UUID(measure_turn.enqueue(turn_id).id))
