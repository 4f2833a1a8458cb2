"""The middleware that every form of the pages and the admin passes through."""

from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse

from observatory_site.server import logins, repeats
from observatory_site.server.middleware import View, outage


class Forms:
    """Keeps a form that comes after its login has expired, and handles a form that is sent twice only once."""

    def __init__(self, get_response: View) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        repeats.note_outcome(request, response)
        return response

    def process_view(self, request: HttpRequest, *_: Any) -> HttpResponse | None:
        is_for_logins = logins.route_name(request) in (*logins.LOGIN_ROUTES, "logout")
        if request.path_info.startswith(("/api/", "/healthz")) or is_for_logins:
            return None
        try:
            return logins.answer_if_expired(request) or repeats.answer_if_repeated(request)
        except (OperationalError, InterfaceError) as error:
            # Django shows only a view's exceptions to StoreOutages.
            return outage(request, error)
