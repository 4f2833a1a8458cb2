"""Authenticates callers and checks their access: keys by agent and scope, operators by Django permission."""

import threading
import time
from collections import Counter
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from rest_framework import authentication, exceptions, permissions
from rest_framework.request import Request

from observatory_app.access.permissions import Access
from observatory_app.models import ApiKey
from observatory_app.models.keys import hash_key
from observatory_app.models.visibility import is_limited, may_see
from observatory_app.storage import rows


def actor_of(request: Request) -> str:
    """Returns the name under which the audit log records the caller."""
    return f"key {request.auth}" if isinstance(request.auth, ApiKey) else request.user.get_username()


class KeyAuthentication(authentication.BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, ApiKey] | None:
        sent = self.sent_key(request)
        if not sent.strip():
            return None
        # A key decides for itself, even if a browser sends it along with a limited operator's login.
        key = rows.find_one(ApiKey, digest=hash_key(sent.strip()))
        if key is None:
            raise exceptions.AuthenticationFailed("This server does not know that API key.")
        if key.revoked_at:
            raise exceptions.AuthenticationFailed("That API key has been revoked.")
        return AnonymousUser(), key

    def sent_key(self, request: Request) -> str:
        scheme, _, bearer = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        return str(request.META.get("HTTP_X_API_KEY") or (bearer if scheme.lower() == "bearer" else ""))

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HasAccess(permissions.BasePermission):
    """Checks the caller against the Access that the view's `access` dict gives for the action."""

    def has_permission(self, request: Request, view: Any) -> bool:
        key = request.auth
        if not isinstance(key, ApiKey) and not request.user.is_authenticated:
            raise exceptions.NotAuthenticated("Send an API key as X-API-KEY or as Authorization: Bearer.")
        if isinstance(key, ApiKey) and key.agent_uuid not in (None, view.agent_id):
            raise exceptions.PermissionDenied("That API key belongs to another agent.")
        if view.action in (None, "metadata"):
            raise exceptions.MethodNotAllowed(request.method or "")
        needed: Access = view.access[view.action]
        if isinstance(key, ApiKey):
            if needed.scope not in key.scopes:
                raise exceptions.PermissionDenied(f"That API key lacks the scope '{needed.scope}'.")
        elif not request.user.has_perm(needed.permission):
            raise exceptions.PermissionDenied(f"You lack the permission {needed.permission}.")
        elif is_limited() and view.agent_id and not may_see(view.agent_id):
            # A write would make an agent that does not exist, so both kinds are refused, in the same words.
            raise exceptions.NotFound(f"No agent {view.agent_id} has written here.")
        return True


class RequestRate:
    """Counts each caller's requests in the current minute. DRF's throttles would store a timestamp per request."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._minute = 0
        self._requests: Counter[str] = Counter()

    def check(self, request: Request) -> None:
        limit = settings.OBSERVATORY_RATE_LIMIT
        minute, second = divmod(int(time.time()), 60)
        caller = request.auth.digest if isinstance(request.auth, ApiKey) else f"operator {request.user.pk}"
        with self._lock:
            if minute != self._minute:
                self._minute, self._requests = minute, Counter()
            self._requests[caller] += 1
            if limit and self._requests[caller] > limit:
                message = f"Over the limit of {limit:,} requests a minute (OBSERVATORY_RATE_LIMIT)."
                raise exceptions.Throttled(60 - second, message)
