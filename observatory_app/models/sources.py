from uuid import uuid4

from django.db import models

from observatory_app.models.agents import Agent
from observatory_app.models.turns import Turn
from observatory_app.models.visibility import OfAgent


class SourceSample(OfAgent):
    """What one turn's reply drew on, in counts by provider. Only turns that fall in a sample have one."""

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="+")
    sentences = models.PositiveIntegerField()
    sourced = models.JSONField()
    tokens = models.JSONField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Sources of turn {self.pk}"


class ArgumentSample(OfAgent):
    """Where the values in one turn's tool calls came from, in counts by parameter. It holds none of the values."""

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="+")
    counts = models.JSONField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Arguments of turn {self.pk}"


class Reading(OfAgent):
    """What a model that reads for meaning made of one turn. It holds none of the turn's words."""

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="+")
    model = models.TextField()
    # This is a hash of what was read, which shows when a later copy of the turn has changed it.
    version = models.CharField(max_length=64)
    # These are `sources.opinions.Opinion`s, by the checksum of their sentence.
    opinions = models.JSONField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Reading of turn {self.pk}"


class Reach(OfAgent):
    """A count of the turns that got a text. It is kept for a day, and goes at any erasure or masking."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    text = models.TextField()
    # Only the turns with each of these KEY=value are counted.
    metadata = models.JSONField(default=list)
    started_at = models.BigIntegerField()
    # This holds the timestamp and the key of the last turn that was read.
    position = models.JSONField(null=True)
    read = models.BigIntegerField(default=0)
    unreadable = models.BigIntegerField(default=0)
    is_done = models.BooleanField(default=False)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Reach {self.pk}"


class ReachedUser(OfAgent):
    reach = models.ForeignKey(Reach, models.CASCADE, related_name="users", db_index=False)
    # This is null for the turns that name no user.
    entity_id = models.UUIDField(null=True)
    # This is their latest turn that drew on the text, or else that held it. Their name is read from it, so erasing
    # them leaves nothing here.
    turn = models.ForeignKey(Turn, models.CASCADE, related_name="+")
    turns = models.BigIntegerField(default=0)
    repeated = models.BigIntegerField(default=0)
    echoed = models.BigIntegerField(default=0)
    acted = models.BigIntegerField(default=0)
    first_seen = models.BigIntegerField()
    last_seen = models.BigIntegerField()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["reach", "entity_id"], name="reached_by_user")]

    def __str__(self) -> str:
        return f"User {self.entity_id} of reach {self.reach_id}"

    def add_earlier(self, other: "ReachedUser") -> None:
        if (other.repeated and not self.repeated) or (other.acted and not (self.repeated or self.acted)):
            self.turn = other.turn
        self.turns += other.turns
        self.repeated += other.repeated
        self.echoed += other.echoed
        self.acted += other.acted
        self.first_seen = other.first_seen
