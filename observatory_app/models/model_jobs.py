from django.db import models

from observatory_app.models.jobs import Job
from observatory_app.models.visibility import OfAgent
from observatory_app.text import times


class ModelJob(OfAgent):
    """Background work that sends recorded prompts to the model: a measurement or a replay."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (State.QUEUED, State.RUNNING)

    state = models.CharField(max_length=10, choices=State.choices, db_index=True)
    requested_by = models.TextField()
    # This holds the address and the OBSERVATORY_MODEL that were configured when the work was asked for.
    destination = models.TextField()
    model = models.TextField(default="")
    # Only the run with this id may write here. It is also the key of its job.
    run_id = models.UUIDField()
    waiting = models.TextField(default="")
    error_code = models.CharField(max_length=30, default="")
    error = models.TextField(default="")

    class Meta:
        abstract = True

    @property
    def is_active(self) -> bool:
        return self.state in self.ACTIVE

    @property
    def current_state(self) -> str:
        """A server that stops or dies leaves the row as it was, so only a live lease shows that the work runs."""
        if self.state != self.State.RUNNING:
            return str(self.state)
        unheld = Job.objects.filter(models.Q(lease=None) | models.Q(due_at__lte=times.now()), key=str(self.run_id))
        return self.State.QUEUED.value if unheld.exists() else self.State.RUNNING.value
