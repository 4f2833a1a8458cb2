"""Answers the errors that no view handles, with the JSON envelope under /api/ and a plain page elsewhere."""

from typing import Any

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from observatory_app.api.errors import failure_body
from observatory_app.api.otlp import OTLP_PREFIXES, otlp_failure

_SET_PUBLIC_URL = "Set OBSERVATORY_PUBLIC_URL to the address that browsers and agents use, and restart."


def failure(request: HttpRequest, status: int, code: str, message: str) -> HttpResponse:
    if request.path_info.startswith(OTLP_PREFIXES):
        return otlp_failure(request, status, message)
    if request.path_info.startswith(("/api/", "/healthz")):
        return JsonResponse(failure_body(code, message), status=status)
    context = {"title": code.replace("_", " ").capitalize(), "message": message}
    # The page needs the request for its menu and "Log out", but in other failures the session may be what broke.
    usable_request = request if status in (403, 404) else None
    return HttpResponse(render_to_string("failure.html", context, usable_request), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        host = request.META.get("HTTP_HOST", "")[:200]
        return failure(request, 400, "WRONG_HOST", f"This server does not answer as {host!r}. {_SET_PUBLIC_URL}")
    return failure(request, 400, "BAD_REQUEST", str(exception) or "The request cannot be read.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return failure(
        request,
        403,
        "FORBIDDEN",
        "Your account lacks the permission for this. An administrator can grant it.",
    )


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    cause = exception.args[0] if exception.args else None
    if request.path_info.startswith(OTLP_PREFIXES):
        cause = "OTLP goes to /v1/traces and /v1/logs. OTEL_EXPORTER_OTLP_ENDPOINT must not end in either."
    fallback = (
        "There is no such route; /api/docs lists them."
        if request.path_info.startswith("/api/")
        else "There is no such page."
    )
    return failure(request, 404, "NOT_FOUND", cause if isinstance(cause, str) else fallback)


def server_error(request: HttpRequest) -> HttpResponse:
    return failure(request, 500, "INTERNAL_ERROR", "Something broke on the server; its log says where.")


def form_refused(request: HttpRequest, reason: str) -> HttpResponse:
    advice = _SET_PUBLIC_URL if "checking failed" in reason else "Reload the page and try again."
    return failure(request, 403, "FORM_REFUSED", f"{reason} {advice}")


def locked_out(request: HttpRequest, *_: Any) -> HttpResponse:
    message = "Too many failed logins. Wait 15 minutes, or run 'observatory axes_reset' on the server."
    response = failure(request, 429, "TOO_MANY_ATTEMPTS", message)
    response["Retry-After"] = "900"
    return response
