import hashlib

from django.db import models

from observatory_app.models.turns import Turn
from observatory_app.models.visibility import OfAgent
from observatory_app.text import limits


class Rating(OfAgent):
    """An operator's rating of a turn. The API and the permissions call it `review`."""

    class Value(models.TextChoices):
        GOOD = "good"
        BAD = "bad"

    turn = models.OneToOneField(Turn, models.CASCADE, primary_key=True, related_name="rating")
    value = models.CharField(max_length=4, choices=Value.choices, db_index=True)
    note = models.TextField(blank=True)
    # This is a name rather than a foreign key, so that it outlasts the account and travels in exports.
    author = models.CharField(max_length=limits.NAME_CHARS)
    timestamp = models.BigIntegerField()

    class Meta:
        default_permissions = ()
        permissions = [(f"{verb}_review", f"Can {verb} rating") for verb in ("add", "change", "delete", "view")]

    def __str__(self) -> str:
        return f"{self.value}, by {self.author}"

    @property
    def version(self) -> str:
        """This changes with the rating, so that a form can tell that it was drawn before the last change."""
        return hashlib.sha256(f"{self.timestamp} {self.value} {self.note}".encode()).hexdigest()[:16]
