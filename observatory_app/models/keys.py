import hashlib
import secrets
from collections.abc import Iterable
from uuid import UUID

from django.conf import settings
from django.db import models

from observatory_app.models.visibility import OfAgent
from observatory_app.text import limits

KEY_PREFIX = "obs_"


class Scope(models.TextChoices):
    READ = "read"
    WRITE = "write"
    DELETE = "delete"
    MEASURE = "measure"


def hash_key(key: str) -> str:
    # Keys are 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


class ApiKey(OfAgent):
    name = models.CharField(max_length=limits.NAME_CHARS)
    prefix = models.CharField("starts with", max_length=12, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    # This is not a foreign key, because an API key is usually made before its agent's first write.
    agent_uuid = models.UUIDField("agent id", null=True, blank=True, help_text="Empty serves every agent.")
    scopes = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)
    revoked_at = models.DateTimeField(null=True, editable=False)
    # The key is revoked if this operator's limit comes to leave out its agent. The command line's keys have nobody.
    made_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+")

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return f"{self.name} ({self.prefix}…)"

    def generate(self, secret: str | None = None) -> str:
        """Gives this row a new key, random unless `secret` is given, and returns it. Only its hash is kept."""
        key = KEY_PREFIX + (secret or secrets.token_hex(32))
        self.prefix, self.digest = key[:10], hash_key(key)
        return key

    @classmethod
    def issue(cls, name: str, *, agent_id: UUID | None = None, scopes: Iterable[str] = ("read", "write")) -> str:
        row = cls(name=name, agent_uuid=agent_id, scopes=sorted(set(scopes)))
        key = row.generate()
        row.save()
        return key
