from django.db import models


class ModelJob(models.Model):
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
