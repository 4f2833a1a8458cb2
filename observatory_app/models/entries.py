from django.db import models
from django.db.models import F, Q
from django.db.models.lookups import GreaterThan

from observatory_app.models.agents import Agent
from observatory_app.models.turns import Turn
from observatory_app.models.visibility import OfAgent
from observatory_app.text import limits

ASPECT_BITS = {"tone": 1, "knowledge": 2, "behavior": 4, "personality": 8, "memory": 16, "reasoning": 32}
ENTRY_ORDER = ("timestamp", "turn_id", "position")


def has_aspect(aspect: str) -> Q:
    return Q(GreaterThan(F("aspects").bitand(ASPECT_BITS[aspect]), 0))


class EntryPlace(OfAgent):
    """Points at one item of a turn's `providerEntries`."""

    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False, related_name="+")
    turn = models.ForeignKey(Turn, models.CASCADE, related_name="+")
    position = models.PositiveSmallIntegerField()
    timestamp = models.BigIntegerField()
    provider_name = models.CharField("provider", max_length=limits.NAME_CHARS)
    aspects = models.PositiveSmallIntegerField(default=0)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.provider_name


class ProviderEntry(EntryPlace):
    """An entry of the rolling window. Its output is compressed with the rest of its turn."""

    tokens = models.BigIntegerField("tokens (estimate)")
    enhanced = models.BooleanField()

    class Meta:
        verbose_name_plural = "provider entries"
        indexes = [
            models.Index(fields=["timestamp", "turn", "position"], name="entry_by_time"),
            models.Index(fields=["agent", "timestamp", "turn", "position"], name="entry_by_agent"),
            models.Index(fields=["agent", "provider_name", "timestamp"], name="entry_by_provider"),
            models.Index(
                fields=["agent", "timestamp", "turn", "position"],
                name="entry_enhanced",
                condition=Q(enhanced=True),
            ),
        ]


class Enhancement(EntryPlace):
    """An entry's EnhancedData, kept as long as its turn, for trends that reach past the window."""

    data = models.JSONField()

    class Meta:
        indexes = [
            models.Index(fields=["agent", "timestamp", "turn", "position"], name="enhancement_by_agent"),
            models.Index(fields=["agent", "provider_name", "timestamp"], name="enhancement_by_provider"),
        ]
