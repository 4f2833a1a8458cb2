from django.db import models

from observatory_app.models.agents import Agent
from observatory_app.models.turns import Turn
from observatory_app.models.visibility import OfAgent
from observatory_app.text import limits


class Finding(OfAgent):
    """Something that an operator should know. It holds figures and names; what it quotes is read from its turns."""

    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False, related_name="+")
    # It is about this environment's turns alone. The turns that name none are in the one with an empty name.
    environment = models.CharField(max_length=limits.NAME_CHARS, default="")
    kind = models.CharField(max_length=20)
    # This names what is watched. A return is a new finding with the same key.
    key = models.CharField(max_length=32)
    # This is a digest of why it happened, if that is known. A return with a muted one's cause is muted too.
    cause = models.CharField(max_length=32, default="")
    previous = models.ForeignKey("self", models.SET_NULL, null=True, related_name="returns")
    # This is the most important finding with the same cause, under which this one is shown.
    part_of = models.ForeignKey("self", models.SET_NULL, null=True, related_name="parts")
    is_open = models.BooleanField()
    is_muted = models.BooleanField(default=False)
    # This is set from the alert that it has opened until the alert that it has resolved.
    is_announced = models.BooleanField(default=False)
    title = models.TextField()
    provider_name = models.CharField(max_length=limits.NAME_CHARS, default="")
    since = models.BigIntegerField()
    resolved_at = models.BigIntegerField(null=True)
    # Once it has closed, only turns after this time can show a return.
    covers_until = models.BigIntegerField(null=True)
    # A closed finding has one of these: the evidence that it ended, or the operator who said so.
    ending = models.CharField(max_length=100, default="")
    resolved_by = models.CharField(max_length=limits.NAME_CHARS, default="")
    # The larger this is, the earlier it is listed.
    importance = models.BigIntegerField()
    # This is what was usual when it opened, in its kind's terms. It never changes.
    baseline = models.JSONField(default=dict)
    details = models.JSONField(default=dict)

    class Meta:
        default_permissions = ()
        permissions = [("mute_finding", "Can mute or resolve a finding")]
        indexes = [models.Index(fields=["agent", "kind", "key"], name="finding_by_key")]

    def __str__(self) -> str:
        return self.title

    @property
    def state(self) -> str:
        return "muted" if self.is_muted else "open" if self.is_open else "resolved"


class Evidence(OfAgent):
    """One of the few turns that show a finding."""

    finding = models.ForeignKey(Finding, models.CASCADE, related_name="evidence")
    turn = models.ForeignKey(Turn, models.CASCADE, related_name="+")
    position = models.PositiveSmallIntegerField()

    class Meta:
        default_permissions = ()
        ordering = ["position"]

    def __str__(self) -> str:
        return f"Turn {self.turn_id} shows {self.finding_id}"


class FailedAlert(OfAgent):
    """An alert that a receiver has not taken. The row goes if it does."""

    finding = models.ForeignKey(Finding, models.CASCADE, related_name="+")
    # This is a digest of the address, which holds secrets.
    receiver = models.CharField(max_length=12)
    is_opening = models.BooleanField()
    problem = models.CharField(max_length=100)
    is_retried = models.BooleanField()
    tried_at = models.BigIntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Alert about {self.finding_id}: {self.problem}"


class Watch(OfAgent):
    """When an agent was last looked at for findings."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    examined_at = models.BigIntegerField(default=0)
    rests_until = models.BigIntegerField(default=0)
    # This is when a turn was last rated, scored or priced again.
    judged_at = models.BigIntegerField(default=0)
    # Trouble that only turns up to this time show was imported, and alerts nobody.
    imported_until = models.BigIntegerField(default=0)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Watch of agent {self.pk}"
