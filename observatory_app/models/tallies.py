from typing import Any, ClassVar, Self

from django.db import models

from observatory_app.models.agents import Agent
from observatory_app.models.visibility import OfAgent, VisibleRows
from observatory_app.text import limits


class CurrentGeneration(VisibleRows):
    def get_queryset(self) -> Any:
        return super().get_queryset().filter(generation=models.F("agent__generation"))


class RunningTotal(OfAgent):
    """A row that sums up many turns. A rebuild counts a new generation of these rows beside the one in use."""

    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False, related_name="+")
    generation = models.PositiveIntegerField(default=0)

    all_generations: ClassVar[models.Manager[Self]] = VisibleRows()
    objects: ClassVar[models.Manager[Self]] = CurrentGeneration()

    class Meta:
        abstract = True


class Tally(RunningTotal):
    """The counters of one name in one environment and release, over a quarter of an hour, a UTC day or all time."""

    class Kind(models.TextChoices):
        STATUS = "status"
        ACTION = "action"
        PROVIDER = "provider"
        MODEL = "model"
        TAG = "tag"
        # This counts the turns that requested a provider, whether or not it ran.
        ASKED = "asked"
        # These two are named by ids. The turns without one are under the empty name.
        USER = "user"
        ROOM = "room"

    kind = models.CharField(max_length=10, choices=Kind.choices)
    span = models.BigIntegerField()
    start = models.BigIntegerField()
    name = models.CharField(max_length=limits.NAME_CHARS)
    environment = models.CharField(max_length=limits.NAME_CHARS, default="")
    release = models.CharField(max_length=limits.NAME_CHARS, default="")

    # The counters hold whole numbers. As floats they are exact up to 2**53, and no sender can make them overflow.
    turns = models.FloatField(db_default=0)
    prompt_tokens = models.FloatField(db_default=0)
    entries = models.FloatField(db_default=0)
    runs = models.FloatField(db_default=0)
    microseconds = models.FloatField(db_default=0)
    errors = models.FloatField(db_default=0)
    empty = models.FloatField(db_default=0)
    enhanced = models.FloatField(db_default=0)
    used = models.FloatField(db_default=0)
    used_tokens = models.FloatField(db_default=0)
    unused = models.FloatField(db_default=0)
    unused_tokens = models.FloatField(db_default=0)
    partly_used = models.FloatField(db_default=0)
    cached_tokens = models.FloatField(db_default=0)
    output_tokens = models.FloatField(db_default=0)
    cost = models.FloatField(db_default=0)
    priced_calls = models.FloatField(db_default=0)
    estimated_calls = models.FloatField(db_default=0)
    unpriced_calls = models.FloatField(db_default=0)
    timed_runs = models.FloatField(db_default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "kind", "span", "start", "name", "generation", "environment", "release"],
                name="tally_identity",
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}: {self.span} ms from {self.start}"
