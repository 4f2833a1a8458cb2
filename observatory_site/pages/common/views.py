"""The pages share these helpers, which check access and read the agent and filters from the address."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required, permission_required
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase

from observatory_app.access.permissions import READ
from observatory_app.models import Agent, Turn
from observatory_app.storage.catching_up import catch_up_all, caught_up
from observatory_site.pages.common.forms import refuse_unread_filters

View = Callable[..., HttpResponseBase]


def page(*permissions: str) -> Callable[[View], View]:
    """Makes a view require a login, the permission to view turns, and the given permissions.

    If the address has an `agent_id`, the view gets that agent as `agent` instead.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def with_agent(request: HttpRequest, agent_id: UUID | None = None, **arguments: Any) -> HttpResponseBase:
            if agent_id is None:
                catch_up_all()
            else:
                arguments["agent"] = caught_up(agent_id)
                if not arguments["agent"].pk:
                    raise Http404(f"No agent {agent_id} has written here.")
            response = view(request, **arguments)
            if request.method == "GET" and response.status_code == 200 and not wants_fragment(request):
                refuse_unread_filters(request)
            return response

        return login_required(permission_required([READ.permission, *permissions], raise_exception=True)(with_agent))

    return decorate


def turn_or_404(turns: QuerySet[Turn], agent: Agent, interaction_id: UUID) -> Turn:
    try:
        return turns.get(agent=agent, interaction_id=interaction_id)
    except Turn.DoesNotExist:
        raise Http404(f"{agent} has no turn {interaction_id}. It may have been pruned or erased.") from None


def wants_fragment(request: HttpRequest) -> bool:
    """Tells whether static/observatory/live.js is asking for the part of the page that it keeps fresh."""
    return "X-Results-Only" in request.headers


def poll_ended() -> HttpResponse:
    """The answer that tells an element with `data-poll` that its work has ended, so that the page is reloaded."""
    return HttpResponse()


@dataclass
class Menu:
    """A menu is a drop-down filter that sets one query parameter."""

    parameter: str
    chosen: str
    # Each option is a value and its label. In a dict, a provider named "items" would hide `.items` from the template.
    options: list[tuple[str, str]]

    @classmethod
    def of(cls, parameter: str, chosen: object, labels: Mapping[str, str]) -> "Menu":
        return cls(parameter, str(chosen or ""), list(labels.items()))
