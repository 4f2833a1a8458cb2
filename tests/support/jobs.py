from observatory_app.explain.sources.checking import check_newest
from observatory_app.jobs.leases import Lease
from observatory_app.jobs.queue import due_jobs, enqueue
from observatory_app.models import Job


def work_once():
    """Runs the next due job in this thread, as a server's worker would. Says whether there was one."""
    job = due_jobs().first()
    if job:
        Lease.take(job).run()
    return job is not None


def work_off():
    while work_once():
        pass


def take_up(task):
    """Holds the task's job as a server does that works on it."""
    Lease.take_over(Job.objects.get(task=task))


def check_turns():
    """Runs the check that a server runs every few seconds."""
    Lease.take_over(enqueue(check_newest, "")).run()
