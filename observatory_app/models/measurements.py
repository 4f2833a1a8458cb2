from django.db import models

from observatory_app.models.turns import Turn


class Measurement(models.Model):
    """A turn's latest attempt at measuring, and the last finished result of each method."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Method(models.TextChoices):
        # AUTO is replaced by one of the others once the endpoint has shown what it can do.
        AUTO = "auto"
        SCORE = "score"
        WHATIF = "whatif"

    ACTIVE = (State.QUEUED, State.RUNNING)

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="measurement")
    # This is a hash of what was measured, which shows when a later copy of the turn has changed it.
    fingerprint = models.CharField(max_length=64)
    state = models.CharField(max_length=10, choices=State.choices, db_index=True)
    method = models.CharField(max_length=10, choices=Method.choices)
    requested_by = models.TextField()
    # This holds the address and the OBSERVATORY_MODEL that were configured when the measurement was requested.
    destination = models.TextField()
    model = models.TextField(default="")
    # Only the run with this id may write here. It is also the key of its job.
    run_id = models.UUIDField()
    calls_done = models.PositiveIntegerField(default=0)
    calls_most = models.PositiveIntegerField(default=0)
    waiting = models.TextField(default="")
    error_code = models.CharField(max_length=30, default="")
    error = models.TextField(default="")
    finished_calls = models.JSONField(default=dict)
    results = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"Measurement of turn {self.pk}"

    @property
    def is_active(self) -> bool:
        return self.state in self.ACTIVE
