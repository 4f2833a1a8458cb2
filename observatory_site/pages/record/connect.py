"""This page explains how to connect an agent, can make an API key for it, and waits for its first turn."""

import itertools
from typing import Any
from uuid import UUID

from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import Max, OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_safe

from observatory_app.access.keys import key_to_show, make_key_to_show, scopes_to_give
from observatory_app.models import Agent, ApiKey, Scope, Turn
from observatory_app.models.keys import hash_key
from observatory_app.models.visibility import is_limited
from observatory_app.text.ids import id_or_none, parse_sender_id, told_apart
from observatory_site.assistants.extra import has_sdk
from observatory_site.assistants.inside import address_of
from observatory_site.pages.common import forms
from observatory_site.pages.common.views import page

_SAMPLE_NAME = "my-agent"
_ARRIVALS_SHOWN = 5
_SCOPES = (Scope.READ.value, Scope.WRITE.value)


class AwaitingForm(forms.PageForm):
    after = forms.text()


class KeyForm(forms.PageForm):
    agent = forms.text()


def latest_turn_number() -> int:
    """The page is given this as `after`, and keeps it through a reload. Turns up to it are not the awaited one."""
    if is_limited():
        # No new agent can be theirs, so they await none.
        return 0
    return Turn.objects.aggregate(latest=Max("pk"))["latest"] or 0


def connect_context(request: HttpRequest, after: int | None = None, key_agent: Agent | None = None) -> dict[str, Any]:
    after = _after(request) if after is None else after
    # A limited operator cannot add an agent, so their snippets are for one that they have.
    own = list(Agent.objects.all()) if is_limited() else None
    own_agent = key_agent or (own[0] if own else None)
    name = str(own_agent.uuid) if own_agent else _unused_name(after)
    return {
        "address": address_of(request),
        "has_mcp": has_sdk(),
        "shown_key": "your-key",
        "sample_name": name,
        "sample_agent": parse_sender_id(name),
        "after": after,
        "limited": own is not None,
        "own_agent": own_agent,
        "own_agents": told_apart({str(agent.uuid): agent.shown_name for agent in own or ()}),
        "arrivals": _first_turns(after),
    }


@page()
def connect(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return render(request, "record/connect.html", connect_context(request))
    if not request.user.has_perm("observatory_app.add_apikey"):
        raise PermissionDenied
    name = f"Made by {request.user.get_username()} on {timezone.localtime():%Y-%m-%d %H:%M %Z}"
    scopes = [scope for scope in scopes_to_give(request) if scope in _SCOPES]
    if not scopes:
        raise PermissionDenied
    mark = make_key_to_show(request, ApiKey(name=name, agent_uuid=_agent_to_serve(request), scopes=scopes))
    # Both are in the path, because the second copy of a form is sent on without the query.
    return redirect("connect-key", max(_after(request), 0), mark)


@page()
@require_safe
def with_key(request: HttpRequest, after: int, mark: str) -> HttpResponse:
    key = key_to_show(request, mark)
    row = ApiKey.objects.filter(digest=hash_key(key)).first() if key else None
    context = connect_context(request, after, Agent.known_as(row.agent_uuid) if row and row.agent_uuid else None)
    context |= {
        "mark": mark,
        "key": key,
        "key_scopes": row.scopes if row else _SCOPES,
        "shown_key": key or context["shown_key"],
    }
    return render(request, "record/connect.html", context)


@page()
@require_safe
def arrivals(request: HttpRequest) -> HttpResponse:
    """It never ends the poll, because a reload would close the open snippet, and could take the key away."""
    return render(request, "record/connect/arrivals.html", {"arrivals": _first_turns(_after(request))})


def _agent_to_serve(request: HttpRequest) -> UUID | None:
    """A limited operator's key serves the agent that they chose, or their only one."""
    if not is_limited():
        return None
    chosen = KeyForm.posted(request)["agent"]
    agents = [agent for agent in Agent.objects.all() if not chosen or agent.uuid == id_or_none(chosen)]
    if len(agents) != 1:
        raise BadRequest("Choose which one of your agents the key is for.")
    return agents[0].uuid


def _after(request: HttpRequest) -> int:
    try:
        return int(AwaitingForm.posted(request)["after"] or AwaitingForm.asked(request)["after"])
    except ValueError:
        return latest_turn_number()


def _agents_with_first_turn() -> QuerySet[Any]:
    oldest = Turn.objects.filter(agent=OuterRef("pk")).order_by("timestamp", "pk")
    return Agent.objects.order_by().annotate(first_turn=Subquery(oldest.values("pk")[:1]))


def _first_turns(after: int) -> list[Turn]:
    """Only new agents count, so that a busy agent's next turn is not taken for the awaited one."""
    firsts = _agents_with_first_turn().filter(first_turn__gt=after).values("first_turn")
    return list(Turn.objects.filter(pk__in=firsts).select_related("agent").order_by("pk")[:_ARRIVALS_SHOWN])


def _unused_name(after: int) -> str:
    """Under the name of an earlier agent, a pasted snippet would add to that agent's turns."""
    taken = set(_agents_with_first_turn().filter(first_turn__lte=after).values_list("uuid", flat=True))
    names = itertools.chain([_SAMPLE_NAME], (f"{_SAMPLE_NAME}-{number}" for number in itertools.count(2)))
    return next(name for name in names if parse_sender_id(name) not in taken)
