from django.db import models

from observatory_app.models.agents import Agent


class Tally(models.Model):
    """Running totals of an agent's turns in one hour, one UTC day or all time. See storage/tallies.py."""

    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False, related_name="+")
    span = models.BigIntegerField()
    start = models.BigIntegerField()
    statuses = models.JSONField(default=dict)
    actions = models.JSONField(default=dict)
    providers = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "span", "start"], name="tally_identity")]

    def __str__(self) -> str:
        return f"{self.span} ms from {self.start}"
