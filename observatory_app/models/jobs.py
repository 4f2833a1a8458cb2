from django.db import models


class Job(models.Model):
    """One piece of background work, queued or scheduled. The jobs package runs it."""

    task = models.CharField(max_length=50)
    # A task has one job for each key, so asking twice queues the work once.
    key = models.CharField(max_length=100)
    # These are ids and settings, never recorded text, so that erasure has nothing to find here.
    arguments = models.JSONField(default=dict)
    # Any server may take the job from this time on. Whoever holds it keeps moving the time ahead.
    due_at = models.BigIntegerField(db_index=True)
    lease = models.UUIDField(null=True)
    failures = models.PositiveIntegerField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["task", "key"], name="job_identity")]

    def __str__(self) -> str:
        return f"{self.task} {self.key}".strip()
