"""The REST API from inside the server. Asking it over HTTP would hold a second thread, and could starve the first."""

import io
import json
from functools import partial
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest
from django.urls import resolve

from observatory_site.assistants.api import Api, Refused


def address_of(request: HttpRequest) -> str:
    public = settings.OBSERVATORY_PUBLIC_URL
    return str(public.geturl()) if public else f"{request.scheme}://{request.get_host()}"


def api_inside(request: HttpRequest) -> Api:
    """Each route checks the key or the login of this request, as it would anyone's."""
    return Api(address_of(request), partial(_send, request))


def _send(outer: HttpRequest, method: str, target: str, body: Any) -> tuple[int, Any]:
    path, _, query = target.partition("?")
    content = b"" if body is None else json.dumps(body).encode()
    own = {
        "REQUEST_METHOD": method,
        "PATH_INFO": path,
        # No middleware sees this request, and a database cannot take NUL.
        "QUERY_STRING": query.replace("%00", "%EF%BF%BD"),
        "CONTENT_TYPE": "application/json",
        "CONTENT_LENGTH": str(len(content)),
        "HTTP_CONTENT_ENCODING": "identity",
        "wsgi.input": io.BytesIO(content),
    }
    if outer.user.is_authenticated:
        # A page goes by its login, whatever token a proxy in front of it has added.
        own |= {"HTTP_AUTHORIZATION": "", "HTTP_X_API_KEY": ""}
    request = WSGIRequest(outer.META | own)
    request.user, request.resolver_match = outer.user, resolve(path)
    view, arguments, named = request.resolver_match
    try:
        response = view(request, *arguments, **named)
    except (OperationalError, InterfaceError) as error:
        raise Refused(503, "DATABASE_UNAVAILABLE", "The database is busy or away. Try again shortly.") from error
    return response.status_code, json.loads(response.render().content)
