"""Makes and revokes API keys, and puts that on record."""

import secrets

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.middleware.csrf import get_token
from django.utils import timezone
from django.utils.crypto import salted_hmac

from observatory_app.access.audit import Action, record_audit
from observatory_app.access.permissions import EVERY_ACCESS
from observatory_app.models import ApiKey, Scope
from observatory_app.models.keys import KEY_PREFIX, hash_key
from observatory_app.models.visibility import is_limited, may_see
from observatory_app.text import times

_SHOWN_FOR = 10 * times.MINUTE


def make_key(row: ApiKey, *, actor: str, secret: str | None = None) -> str:
    with transaction.atomic():
        key = row.generate(secret)
        row.save()
        audit_key(actor, Action.MAKE_KEY, row)
    return key


def scopes_to_give(request: HttpRequest) -> list[str]:
    """A limited operator may give a key a scope only if they may do all that it allows."""
    lacking = {each.scope for each in EVERY_ACCESS if is_limited() and not request.user.has_perm(each.permission)}
    return [scope for scope in Scope.values if scope not in lacking]


def make_key_to_show(request: HttpRequest, row: ApiKey) -> str:
    """Returns a mark for the address of the page that shows the key.

    The key is derived from the mark and the login, so a reload or Back shows it again although it is not stored.
    """
    if not may_see(row.agent_uuid) or not set(row.scopes) <= set(scopes_to_give(request)):
        raise PermissionDenied
    mark, row.made_by_id = secrets.token_hex(16), request.user.pk
    make_key(row, actor=request.user.get_username(), secret=_secret(request, mark))
    return mark


def key_to_show(request: HttpRequest, mark: str) -> str | None:
    """Returns None if the key was made too long ago or in another login, or no longer works."""
    key, earliest = f"{KEY_PREFIX}{_secret(request, mark)}", times.to_datetime(times.now() - _SHOWN_FOR)
    is_fresh = ApiKey.objects.filter(digest=hash_key(key), revoked_at=None, created_at__gt=earliest).exists()
    return key if is_fresh else None


def _secret(request: HttpRequest, mark: str) -> str:
    """Only the browser keeps its CSRF secret, so the store, the logs and the address together do not give the key."""
    get_token(request)
    known = f"{request.user.pk} {request.META['CSRF_COOKIE']} {mark}"
    return salted_hmac("observatory.new-key", known, algorithm="sha256").hexdigest()


def revoke_keys(keys: QuerySet[ApiKey], *, actor: str) -> list[ApiKey]:
    """Returns those of the keys that worked until now."""
    with transaction.atomic():
        active = list(keys.filter(revoked_at=None).select_for_update())
        for row in active:
            row.revoked_at = timezone.now()
            row.save(update_fields=["revoked_at"])
            audit_key(actor, Action.REVOKE_KEY, row)
    return active


def leave_only_writing(keys: QuerySet[ApiKey], *, actor: str) -> list[ApiKey]:
    """Takes away every other scope, revokes the keys that are left with none, and returns those that still work."""
    with transaction.atomic():
        writing = [row for row in keys.filter(revoked_at=None).select_for_update() if Scope.WRITE in row.scopes]
        revoke_keys(keys.exclude(pk__in=[row.pk for row in writing]), actor=actor)
        for row in writing:
            if row.scopes != [Scope.WRITE]:
                old, row.scopes = ", ".join(row.scopes), [Scope.WRITE.value]
                row.save(update_fields=["scopes"])
                audit_key(actor, Action.CHANGE_KEY, row, {"scopes": f"{old} → {Scope.WRITE}"})
    return writing


def audit_key(actor: str, action: Action, row: ApiKey, changes: dict[str, str] | None = None) -> None:
    details = {"key": str(row), "scopes": row.scopes, **(changes or {})}
    record_audit(actor, action, agent=row.agent_uuid, rows=1, unit="key", details=details)
