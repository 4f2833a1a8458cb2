import logging
import threading
from collections.abc import Callable
from contextlib import nullcontext

from django.conf import settings
from django.db import InterfaceError, OperationalError, connection
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from observatory_app.jobs.giving_way import reading
from observatory_app.text import times
from observatory_app.upkeep.exports.downloads import TooManyExports
from observatory_site.server.failures import failure

View = Callable[[HttpRequest], HttpResponse]

logger = logging.getLogger(__name__)

_OUTAGES = {"lock": "busy", "is full": "full", "No space": "full", "I/O": "on a full or failing disk"}

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def tidy_address(get_response: View) -> View:
    """Lets API routes answer with or without a final slash, and replaces NUL with U+FFFD, as it is when stored."""

    def middleware(request: HttpRequest) -> HttpResponse:
        request.META["QUERY_STRING"] = request.META.get("QUERY_STRING", "").replace("%00", "%EF%BF%BD")
        request.path_info = request.path_info.replace("\x00", "\ufffd")
        if request.path_info.startswith(("/api/", "/v1/", "/healthz")) and request.path_info != "/api/":
            request.path_info = request.path_info.removesuffix("/")
        return get_response(request)

    return middleware


def reads_go_first(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        with reading() if request.method == "GET" else nullcontext():
            return get_response(request)

    return middleware


def content_security_policy(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.setdefault("Content-Security-Policy", POLICY)
        # With no-cache, the Back button would still show a stored page, and with it what has been erased since.
        response.setdefault("Cache-Control", "private, no-store")
        return response

    return middleware


def viewer_time_zone(get_response: View) -> View:
    """Activates the viewer's time zone, from the cookie that static/observatory/zone.js sets."""

    def middleware(request: HttpRequest) -> HttpResponse:
        with timezone.override(times.zone_named(request.COOKIES.get("observatory_zone", "UTC")) or "UTC"):
            return get_response(request)

    return middleware


def explain_wrong_method(get_response: View) -> View:
    """Django answers a method that a view does not take with an empty page."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code != 405 or response.content:
            return response
        explained = failure(request, 405, "METHOD_NOT_ALLOWED", f"This address takes only {response['Allow']}.")
        explained["Allow"] = response["Allow"]
        return explained

    return middleware


class ExportLimit(MiddlewareMixin):
    """Refuses one export too many in the same words for the pages, the admin and the API."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, TooManyExports):
            return None
        response = failure(request, 503, "TOO_MANY_EXPORTS", str(error))
        response["Retry-After"] = "30"
        return response


def outage(request: HttpRequest, error: Exception) -> HttpResponse:
    cause = str(error).partition("\n")[0]
    logger.error("The database failed: %s", cause)
    if not connection.in_atomic_block:
        connection.close()
    state = next((state for sign, state in _OUTAGES.items() if sign in cause), "unavailable")
    response = failure(request, 503, "DATABASE_UNAVAILABLE", f"The database is {state}. Try again shortly.")
    response.setdefault("Retry-After", "2" if state == "busy" else "10")
    return response


class StoreOutages:
    """Answers 503, which clients retry, when the database is busy, full or absent. The next request reconnects."""

    def __init__(self, get_response: View) -> None:
        self.get_response = get_response
        self._seen = threading.local()

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if connection.vendor == "sqlite":
            self._notice_lost_file()
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return outage(request, error) if isinstance(error, OperationalError | InterfaceError) else None

    def _notice_lost_file(self) -> None:
        """Closes the connection if the store's file was deleted or replaced.

        It would otherwise go on writing to the deleted file, and acknowledge turns that are lost.
        """
        try:
            inode = settings.SQLITE_PATH.stat().st_ino
        except OSError:
            inode = None
        if inode != getattr(self._seen, "inode", inode):
            connection.close()
        self._seen.inode = inode
