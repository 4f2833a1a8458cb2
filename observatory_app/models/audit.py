import hashlib
from uuid import UUID

from django.db import models


class AuditRecord(models.Model):
    """A record of who erased, cleared or exported what. It holds counts and ids, never recorded text."""

    class Action(models.TextChoices):
        ERASE = "erase"
        CLEAR = "clear"
        EXPORT = "export"

    created_at = models.DateTimeField("time", auto_now_add=True)
    actor = models.TextField()
    action = models.CharField(max_length=10, choices=Action.choices)
    agent_uuid = models.UUIDField("agent id", null=True)
    details = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"{self.action} by {self.actor}"


class Erasure(models.Model):
    """Keeps an erased turn, or an erased user's past, from coming back with a retry."""

    digest = models.CharField(max_length=32, primary_key=True)
    # For a user, this is when they were erased. For a turn it is not read.
    erased_at = models.BigIntegerField(db_index=True)

    def __str__(self) -> str:
        return self.digest

    @staticmethod
    def digest_of(agent_id: UUID | None, erased_id: UUID) -> str:
        """Returns a hash, so that the erased id itself is not kept. An `agent_id` of None means every agent."""
        return hashlib.sha256((agent_id.bytes if agent_id else b"") + erased_id.bytes).hexdigest()[:32]
