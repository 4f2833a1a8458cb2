from django.conf import settings
from django.db import models

from observatory_app.models.agents import Agent


class AgentLimit(models.Model):
    """Limits an operator or a group to some agents. The row is the limit, so it still holds once they are deleted."""

    operator = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="agent_limit")
    group = models.OneToOneField("auth.Group", models.CASCADE, null=True, related_name="agent_limit")
    agents = models.ManyToManyField(Agent, related_name="+")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"The limit of {self.operator or self.group}"
