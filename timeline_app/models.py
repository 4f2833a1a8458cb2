from collections.abc import Sequence
from uuid import uuid4

from django.db import models

from observatory_app.models import Agent, RunningTotal, Turn
from observatory_app.models.visibility import OfAgent
from observatory_app.text import limits


class TimelineEntry(OfAgent):
    """A turn's place in its user's timeline. What was said is stored once, on the turn."""

    turn = models.OneToOneField(Turn, models.DO_NOTHING, primary_key=True, related_name="timeline_entry")
    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False, related_name="+")
    entity_id = models.UUIDField("user id")
    room_id = models.UUIDField(null=True)
    timestamp = models.BigIntegerField()

    class Meta:
        verbose_name_plural = "timeline entries"
        indexes = [
            models.Index(fields=["timestamp", "turn"], name="timeline_by_time"),
            models.Index(fields=["agent", "timestamp", "turn"], name="timeline_by_agent"),
            models.Index(fields=["agent", "entity_id", "timestamp", "turn"], name="timeline_by_user"),
            models.Index(fields=["agent", "entity_id", "room_id", "timestamp", "turn"], name="timeline_in_room"),
        ]

    def __str__(self) -> str:
        return str(self.turn)


class Activity(RunningTotal):
    """Running totals of a user, a room, or a user in one room. See activity.py."""

    class Kind(models.TextChoices):
        USER = "user"
        ROOM = "room"
        MEMBER = "member"

    kind = models.CharField(max_length=6, choices=Kind.choices)
    key = models.CharField(max_length=73)
    name = models.CharField(max_length=limits.NAME_CHARS)
    folded_name = models.TextField()
    turns = models.BigIntegerField()
    last_seen = models.BigIntegerField()
    counts = models.JSONField()
    # Once this is set, a name that is not in `counts` is counted in RareCount.
    is_full = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "activities"
        constraints = [models.UniqueConstraint(fields=["agent", "kind", "key", "generation"], name="activity_identity")]
        indexes = [
            models.Index(fields=["agent", "kind", "last_seen"], name="activity_by_time"),
            models.Index(fields=["agent", "kind", "name"], name="activity_by_name"),
        ]

    def __str__(self) -> str:
        return self.name or self.key


class RareCount(RunningTotal):
    """A count that did not fit into its Activity, which would otherwise grow with every new name."""

    kind = models.CharField(max_length=6, choices=Activity.Kind.choices)
    key = models.CharField(max_length=73)
    group = models.CharField(max_length=10)
    name = models.TextField()
    turns = models.BigIntegerField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "kind", "key", "group", "name", "generation"], name="rare_count_identity"
            )
        ]

    def __str__(self) -> str:
        return self.name


class ErasureRequest(OfAgent):
    """One erasure's progress and result. It holds the user's ids only until their turns are gone."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    entity_id = models.UUIDField("user id", null=True)
    # This is the sender's own id for them, if the erasure was asked for by that.
    own_id = models.TextField(default="")
    user_digest = models.CharField(max_length=32, default="")
    # Without an agent, the user is erased from every one.
    agent_uuid = models.UUIDField("agent id", null=True)
    all_rooms = models.BooleanField(default=False)
    actor = models.TextField()
    progress = models.TextField(default="")
    result = models.JSONField(null=True)
    is_done = models.BooleanField(default=False)
    # By these the leftovers are found again. See erasure/marks.py.
    marks = models.JSONField(null=True)
    searched_at = models.BigIntegerField(default=0)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Erasure by {self.actor}"


def has_name(words: Sequence[str]) -> models.Q:
    """Matches the users or rooms whose name holds all the words, which come from `parse_words`."""
    return models.Q(*(("folded_name__contains", word) for word in words))
