from django.db import models

from observatory_app.models.turns import Turn
from observatory_app.models.visibility import OfAgent
from observatory_app.text import limits


class Pin(OfAgent):
    """Keeps a turn as a test, with the texts that its replies and tool calls must and must not hold."""

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="pin")
    expect = models.JSONField(default=list)
    forbid = models.JSONField(default=list)
    author = models.CharField(max_length=limits.NAME_CHARS)
    timestamp = models.BigIntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Pin of turn {self.pk}"
