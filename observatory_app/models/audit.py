import hashlib
from collections.abc import Mapping
from typing import Any, ClassVar, Self
from uuid import UUID

from django.db import models

from observatory_app.models.visibility import OfAgent, VisibleRows


class VisibleRecords(VisibleRows):
    def narrowed(self, rows: models.QuerySet[Any], visible: Mapping[int, UUID]) -> models.QuerySet[Any]:
        """The record of a key that was moved to an agent also names the one that it served before."""
        return super().narrowed(rows, visible).exclude(details__has_key="agent")


class AuditRecord(OfAgent):
    """Who did what to which agent. It holds counts and ids, never recorded text. `record_audit` writes it."""

    class Action(models.TextChoices):
        ERASE = "erase", "Erased a user"
        CLEAR = "clear", "Cleared the entries"
        EXPORT = "export", "Exported"
        DELETE = "delete", "Deleted the agent"
        LIMIT = "limit", "Changed the limits"
        MAKE_KEY = "make_key", "Made a key"
        CHANGE_KEY = "change_key", "Changed a key"
        REVOKE_KEY = "revoke_key", "Revoked a key"
        MASK = "mask", "Masked stored turns"
        REPLAY = "replay", "Replayed turns"
        DELETE_DAMAGED = "damage", "Deleted damaged turns"
        RENAME = "rename", "Renamed the agent"
        CHOOSE_ALERTS = "choose_alerts", "Chose which environments alert"
        MAKE_OPERATOR = "make_operator", "Made an operator"
        CHANGE_OPERATOR = "change_operator", "Changed an operator"
        DELETE_OPERATOR = "delete_operator", "Deleted an operator"
        MAKE_GROUP = "make_group", "Made a group"
        CHANGE_GROUP = "change_group", "Changed a group"
        DELETE_GROUP = "delete_group", "Deleted a group"
        MAKE_PRICE = "make_price", "Made a price"
        CHANGE_PRICE = "change_price", "Changed a price"
        DELETE_PRICE = "delete_price", "Deleted a price"

    created_at = models.DateTimeField("time", auto_now_add=True)
    actor = models.TextField("who")
    action = models.CharField(max_length=20, choices=Action.choices)
    agent_uuid = models.UUIDField("agent id", null=True)
    # This is a copy of the name, so that the record still reads well once the agent is renamed or deleted.
    agent_name = models.TextField(default="")
    rows = models.BigIntegerField(null=True)
    # This says what the rows are, in the singular: "turn", "provider entry" or "key".
    unit = models.CharField(max_length=30, default="")
    details = models.JSONField(default=dict)

    objects: ClassVar[models.Manager[Self]] = VisibleRecords()

    def __str__(self) -> str:
        return f"{self.get_action_display()}, by {self.actor}"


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
