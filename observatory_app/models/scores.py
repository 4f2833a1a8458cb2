from django.db import models

from observatory_app.models.agents import Agent
from observatory_app.models.turns import Turn
from observatory_app.models.visibility import OfAgent
from observatory_app.text import limits


class BaseScore(OfAgent):
    """An end user's or an evaluator's verdict."""

    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False, related_name="+")
    name = models.CharField(max_length=limits.NAME_CHARS)
    value = models.FloatField()
    is_boolean = models.BooleanField()
    is_bad = models.BooleanField()
    comment = models.TextField(default="")
    author = models.CharField(max_length=limits.NAME_CHARS, default="")
    # This is the id that the author would have as a user, by which an erasure finds what they wrote.
    author_id = models.UUIDField()
    timestamp = models.BigIntegerField()

    class Meta:
        abstract = True
        default_permissions = ()
        ordering = ["name", "pk"]

    def __str__(self) -> str:
        return f"{self.name}: {self.given}"

    @property
    def given(self) -> bool | float:
        return bool(self.value) if self.is_boolean else int(self.value) if self.value.is_integer() else self.value


class Score(BaseScore):
    """The score of one turn."""

    # This is null while the score waits for its turn.
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, related_name="scores")
    interaction_id = models.UUIDField()

    class Meta(BaseScore.Meta):
        indexes = [
            models.Index(fields=["agent", "interaction_id"], name="score_by_id"),
            models.Index(fields=["agent", "name", "value"], name="score_by_value"),
            models.Index(fields=["agent", "name", "timestamp"], name="score_by_time"),
        ]


class RoomScore(BaseScore):
    """The score of a whole conversation."""

    room_id = models.UUIDField()
    # If the room had no turn when it came, this is when it goes unless the room has one by then.
    waits_until = models.BigIntegerField(null=True)

    class Meta(BaseScore.Meta):
        indexes = [
            models.Index(fields=["agent", "room_id", "name"], name="room_score_by_room"),
            models.Index(fields=["agent", "name", "timestamp"], name="room_score_by_time"),
            models.Index(fields=["agent", "timestamp"], name="room_score_by_age"),
            models.Index(fields=["waits_until"], condition=models.Q(waits_until__gt=0), name="room_score_waiting"),
        ]
