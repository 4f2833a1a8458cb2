"""A lease lets one process work on a job. It runs out unless it is renewed, so a dead server's jobs are taken up."""

import logging
import threading
from contextlib import suppress
from uuid import uuid4

from django.db import Error, connection

from observatory_app.jobs.giving_way import give_way
from observatory_app.jobs.tasks import TASKS
from observatory_app.models import Job
from observatory_app.models.visibility import seeing_every_agent
from observatory_app.text import times

logger = logging.getLogger(__name__)

LEASE_MS = 20_000
RENEWAL_SECONDS = 4.0
_FIRST_RETRY_MS = 2_000
_LONGEST_RETRY_MS = 10 * times.MINUTE


class Stopped(Exception):
    """The server is stopping, or another process has taken the job over."""


class Lease:
    def __init__(self, job: Job) -> None:
        self.job, self.task = job, TASKS[job.task]
        self._held = Job.objects.filter(pk=job.pk, lease=job.lease)
        self._must_stop, self._has_ended = threading.Event(), threading.Event()

    @classmethod
    def take(cls, job: Job) -> "Lease | None":
        """Takes a job that is due. If several servers try at once, the update succeeds for one of them."""
        job.lease, now = uuid4(), times.now()
        is_won = Job.objects.filter(pk=job.pk, due_at__lte=now).update(lease=job.lease, due_at=now + LEASE_MS)
        return cls(job) if is_won else None

    @classmethod
    def take_over(cls, job: Job) -> "Lease":
        """Takes a job for a command to run itself. Whoever held it stops."""
        job.lease = uuid4()
        Job.objects.filter(pk=job.pk).update(lease=job.lease, due_at=times.now() + LEASE_MS)
        return cls(job)

    def check(self) -> None:
        """Tasks call this between their steps."""
        give_way()
        if self._must_stop.is_set():
            raise Stopped

    def stop(self) -> None:
        self._must_stop.set()

    def run(self, **extra_arguments: object) -> bool:
        """Does the job, and says whether it got to the end. One that raises is tried again later."""
        threading.Thread(target=self._keep_renewing, name=f"lease of {self.job}", daemon=True).start()
        try:
            # A job that a request runs itself must do the same as one that a worker takes up.
            with seeing_every_agent():
                self.task.work(self, **self.job.arguments, **extra_arguments)
        except Stopped:
            self._hand_back(delay=0, failures=self.job.failures)
            return False
        except BaseException:
            delay = min(_FIRST_RETRY_MS * 2**self.job.failures, self.task.every or _LONGEST_RETRY_MS)
            # If the database is what failed, the lease runs out instead.
            with suppress(Error):
                self._hand_back(delay=delay, failures=self.job.failures + 1)
            raise
        finally:
            self._has_ended.set()
        if self.task.every is None:
            self._held.delete()
        else:
            self._hand_back(delay=self.task.every, failures=0)
        return True

    def _hand_back(self, *, delay: int, failures: int) -> None:
        self._held.update(lease=None, due_at=times.now() + delay, failures=failures)

    def _keep_renewing(self) -> None:
        while not self._has_ended.wait(RENEWAL_SECONDS):
            try:
                if not self._held.update(due_at=times.now() + LEASE_MS):
                    self.stop()
            except Error:
                logger.warning("The lease of the job %r could not be renewed just now", self.job.task)
                connection.close()
        connection.close()
