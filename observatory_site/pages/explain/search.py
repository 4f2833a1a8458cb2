"""The start page's search, which looks through the turns of every agent."""

from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from observatory_app.explain.search.closest import closest_matches
from observatory_app.explain.search.tool_matches import tool_matches
from observatory_app.models import Agent, Turn
from observatory_app.storage.paging import TURN_ORDER
from observatory_app.storage.search_index import matching_words
from observatory_app.text.ids import id_or_none, told_apart
from observatory_app.text.words import parse_words
from observatory_site.pages.common import forms
from observatory_site.pages.common.paging import page_of
from observatory_site.pages.common.views import Menu, page

_PAGE = 50


class SearchForm(forms.PageForm):
    q = forms.text()
    agent = forms.text()


def agent_menu(agents: list[Agent]) -> Menu:
    return Menu("agent", "", told_apart({str(agent.uuid): agent.shown_name for agent in agents}))


@page()
def search(request: HttpRequest) -> HttpResponse:
    asked = SearchForm.asked(request)
    query, agents = asked["q"], list(Agent.objects.all())
    # One agent's own list has filters and exports as well.
    if chosen := asked["agent"] or (agents[0].uuid if len(agents) == 1 else None):
        if not (agent_id := id_or_none(chosen)):
            raise Http404("There is no such agent.")
        return redirect(f"{reverse('turns', args=[agent_id])}?{urlencode({'q': query})}")
    context: dict[str, Any] = {"agent_menu": agent_menu(agents), "shows_agent": True, "q": query}
    try:
        words = parse_words(query)
    except ValueError as error:
        return render(request, "explain/search.html", context | {"problem": f"The search {error}."})
    turns = Turn.objects.prefetch_related("agent").select_related("rating", "pin")
    found = page_of(request, matching_words(turns, words), TURN_ORDER, _PAGE)
    closest = closest_matches(Turn.objects.all(), words) if found.is_first and not found.rows else []
    context |= {"words": words, "found": found, "closest": closest, "is_filtered": bool(words)}
    context["tool_matches"] = tool_matches([*found.rows, *(near.turn for near in closest)], words)
    return render(request, "explain/search.html", context)
