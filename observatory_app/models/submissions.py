from django.db import models


class Submission(models.Model):
    """A form that an operator has sent, kept so that sending it again does nothing. See submissions.py."""

    digest = models.CharField(max_length=64, primary_key=True)
    received_at = models.BigIntegerField(db_index=True)
    # This is the path that the form led to. It is empty while the form is being handled.
    led_to = models.TextField(default="")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest
