from django.db import models

from observatory_app.models.agents import Agent
from observatory_app.models.visibility import OfAgent


class SecretMark(OfAgent):
    """A keyed hash of a masked secret, by which it is known when it comes again bare. See record/secret_marks.py."""

    agent = models.ForeignKey(Agent, models.CASCADE, db_index=False, related_name="+")
    # This is the id of a room or of a turn.
    scope = models.UUIDField()
    length = models.PositiveIntegerField()
    digest = models.BigIntegerField()
    seen_at = models.BigIntegerField(db_index=True)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["agent", "scope", "digest"], name="one_mark_a_secret")]

    def __str__(self) -> str:
        return f"A secret of {self.scope}"
