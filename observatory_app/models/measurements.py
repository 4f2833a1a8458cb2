from django.db import models

from observatory_app.models.model_jobs import ModelJob
from observatory_app.models.turns import Turn


class Measurement(ModelJob):
    """A turn's latest attempt at measuring, and the last finished result of each method."""

    class Method(models.TextChoices):
        # AUTO is replaced by one of the others once the endpoint has shown what it can do.
        AUTO = "auto"
        SCORE = "score"
        WHATIF = "whatif"

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="measurement")
    # This is a hash of what was measured, which shows when a later copy of the turn has changed it.
    fingerprint = models.CharField(max_length=64)
    method = models.CharField(max_length=10, choices=Method.choices)
    # This holds a start and an end in the reply, if only those words are to be explained.
    sentence = models.JSONField(null=True)
    # This holds a ToolCallName, if a tool call is to be explained.
    tool_call = models.JSONField(null=True)
    calls_done = models.PositiveIntegerField(default=0)
    calls_most = models.PositiveIntegerField(default=0)
    finished_calls = models.JSONField(default=dict)
    results = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"Measurement of turn {self.pk}"
