"""The middleware that holds each request to the agents that its operator may see."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import cast

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse

from observatory_app.access.agent_limits import agents_of
from observatory_app.models.visibility import Visible, seeing
from observatory_site.server.middleware import View


def limit_to_agents(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        # This waits for the first query. By then a key has replaced the login, and a request with a key pays nothing.
        find_visible = cache(lambda: agents_of(request.user))
        with seeing(find_visible):
            response = get_response(request)
        if isinstance(response, StreamingHttpResponse):
            response.streaming_content = _limited(cast(Iterator[bytes], response.streaming_content), find_visible)
        return response

    return middleware


def _limited(pieces: Iterator[bytes], find_visible: Callable[[], Visible]) -> Iterator[bytes]:
    """A download is read after its view has returned. Between its pieces, the thread may do other work."""
    while True:
        with seeing(find_visible):
            piece = next(pieces, None)
        if piece is None:
            return
        yield piece
