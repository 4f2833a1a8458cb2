"""What OpenTelemetry's spans leave beside their turns. See record/otlp/."""

from django.db import models

from observatory_app.models.agents import Agent
from observatory_app.models.turns import Turn
from observatory_app.models.visibility import OfAgent


class TraceOutline(OfAgent):
    """The ids, times and hashes of a turn's spans, with which a span that comes late or again finds its place."""

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="trace")
    span_count = models.PositiveIntegerField()
    packed = models.BinaryField()

    def __str__(self) -> str:
        return f"Spans of turn {self.pk}"


class TraceKey(OfAgent):
    """Leads to a turn from a hash of its agent and one of its trace ids or questions."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="+")
    key = models.BigIntegerField()
    timestamp = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["key", "timestamp"], name="turn_by_trace_key")]

    def __str__(self) -> str:
        return f"Key of turn {self.turn_id}"


class WaitingSpans(OfAgent):
    """Masked spans of one trace that are not in a turn yet."""

    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False, related_name="+")
    trace_id = models.UUIDField()
    # Without a turn, the spans only name a user or a session, and wait to see whether their trace has any AI in it.
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, related_name="+")
    entity_id = models.UUIDField(null=True)
    received_at = models.BigIntegerField()
    count = models.PositiveIntegerField()
    spans = models.TextField()

    class Meta:
        verbose_name_plural = "waiting spans"
        indexes = [models.Index(fields=["agent", "trace_id"], name="waiting_by_trace")]

    def __str__(self) -> str:
        return f"Spans of trace {self.trace_id.hex}"
