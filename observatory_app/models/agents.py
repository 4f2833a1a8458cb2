from uuid import UUID

from django.conf import settings
from django.db import models
from django.db.models.functions import Coalesce, NullIf

from observatory_app.models.visibility import OfAgent
from observatory_app.text import limits

SHOWN_NAME = Coalesce(NullIf("given_name", models.Value("")), "name")


class Agent(OfAgent):
    uuid = models.UUIDField("agent id", unique=True)
    # This is what the agent calls itself, and so what its prompts call it. People are shown `shown_name`.
    name = models.CharField(max_length=limits.NAME_CHARS, blank=True)
    # An operator gives this one, and nothing that an agent sends changes it.
    given_name = models.CharField(max_length=limits.NAME_CHARS, blank=True, default="")
    is_demo = models.BooleanField("demo", default=False)
    max_entries = models.PositiveIntegerField(
        null=True,
        blank=True,
        help_text="Provider entries to keep. 0 keeps all; empty follows OBSERVATORY_MAX_ENTRIES.",
    )
    max_age_days = models.PositiveIntegerField(
        null=True,
        blank=True,
        help_text="Whole turns older than this go. 0 keeps all; empty follows OBSERVATORY_MAX_AGE_DAYS.",
    )
    # These are the environments whose findings alert nobody.
    silenced_environments = models.JSONField(default=list, blank=True)
    last_contact = models.BigIntegerField(null=True)
    dropped_turns = models.BigIntegerField(default=0)
    # OpenTelemetry's exporters do not show why a request was refused, so the agent's page does.
    last_refusal = models.TextField(default="")
    last_refusal_at = models.BigIntegerField(null=True)
    # These are the names of the latest spans that made no turn. The time is set if they looked like model calls.
    unread_spans = models.TextField(default="")
    unread_spans_at = models.BigIntegerField(null=True)
    # While this is set, each batch looks for scores that came before their turns.
    has_waiting_scores = models.BooleanField(default=False)
    entry_count = models.BigIntegerField("provider entries kept", default=0)
    # These are the keys of the turns that the derived tables do not hold yet. See storage/derived.py.
    pending_turns = models.JSONField(default=list)
    # This is the entry limit under which they were recorded. A command that derives them may have other settings.
    pending_entry_limit = models.BigIntegerField(default=0)

    # Each transaction that locks the agent raises this, so that work done before the lock can be known to still hold.
    revision = models.BigIntegerField(default=0)
    # This is the generation of running totals that is in use.
    generation = models.PositiveIntegerField(default=0)
    # During a rebuild, this holds the timestamp and the key of the last turn that it has counted.
    rebuilt_to = models.JSONField(null=True)
    # A migration sets this, with `rebuilt_to`, when the derived tables are wrong until they have been rebuilt.
    needs_rebuild = models.BooleanField(default=False)

    class Meta:
        ordering = [SHOWN_NAME, "id"]

    def __str__(self) -> str:
        return self.shown_name or str(self.uuid)

    @classmethod
    def known_as(cls, agent_id: UUID) -> "Agent":
        """Returns the stored agent, or an unsaved one that owns no rows, so that its lists come out empty."""
        try:
            return cls.objects.get(uuid=agent_id)
        except cls.DoesNotExist:
            return cls(pk=0, uuid=agent_id)

    @property
    def shown_name(self) -> str:
        return self.given_name or self.name

    @property
    def entry_limit(self) -> int:
        return settings.OBSERVATORY_MAX_ENTRIES if self.max_entries is None else self.max_entries

    @property
    def age_limit_days(self) -> int:
        return settings.OBSERVATORY_MAX_AGE_DAYS if self.max_age_days is None else self.max_age_days


class DropReport(OfAgent):
    """A batch whose `dropped` has been counted, kept so that a retry of the batch is not counted again."""

    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False)
    fingerprint = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "fingerprint"], name="drop_report_once")]

    def __str__(self) -> str:
        return self.fingerprint
