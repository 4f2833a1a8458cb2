"""These views search, filter and export an agent's turns."""

from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render

from observatory_app.analysis.periods import commonest_names
from observatory_app.models import Agent, Status, Tally
from observatory_app.permissions import EXPORT
from observatory_app.search.filters import TurnFilterSet
from observatory_app.search.prompts import find_turns
from observatory_app.storage.paging import TURN_ORDER
from observatory_app.transfer.exports import FORMATS, as_download, audit_export, export_turns
from observatory_site.pages.common import Menu, Period, cursor_of, page
from timeline_app.models import Activity

_PAGE = 50
_MENU_LENGTH = 200


@page()
def turn_list(request: HttpRequest, agent: Agent) -> HttpResponse:
    period, filterset, problems = _filters(request, agent)
    prompt_text, after = request.GET.get("context"), cursor_of(request, TURN_ORDER)
    in_use = {name for name, value in filterset.data.items() if value} | period.bounds.keys()
    context: dict[str, Any] = {
        "agent": agent,
        "tab": "turns",
        "period": period,
        "problems": problems,
        "query": request.GET.get("q", ""),
        "found": None if problems else find_turns(filterset.qs, context=prompt_text, limit=_PAGE, after=after),
        "prompt_search": _same_search_in_prompts(request),
        "is_filtered": bool(in_use),
        "has_more_filters": bool(in_use - {"q", "status"}),
        # Searching prompts is too slow to repeat every few seconds, and new turns only appear on the first page.
        "can_refresh": not (problems or prompt_text or after),
    }
    if request.headers.get("X-Results-Only"):
        return render(request, "pages/turns_results.html", context)
    return render(request, "pages/turns.html", context | {"menus": _menus(request, agent)})


@page(EXPORT.permission)
def export(request: HttpRequest, agent: Agent) -> StreamingHttpResponse:
    period, filterset, problems = _filters(request, agent)
    form = request.GET.get("as", "jsonl")
    if problems or form not in FORMATS:
        raise BadRequest(problems[0] if problems else f"as must be one of: {', '.join(FORMATS)}")
    filters = filterset.checked()
    audit_export(request.user.get_username(), agent.uuid, "turns", form, filters | period.bounds)
    lines = export_turns(filterset.qs, form, context=filters["context"], thought=request.GET.get("thought") == "true")
    return as_download(lines, "turns", form)


def _filters(request: HttpRequest, agent: Agent) -> tuple[Period, TurnFilterSet, list[str]]:
    period = Period.of(request)
    asked = {name: request.GET.get(name) for name in TurnFilterSet.base_filters if name not in ("since", "until")}
    filterset = TurnFilterSet(asked, period.narrow(agent.turn_set.all()))
    problems = [f"{name} {causes[0]}" for name, causes in filterset.errors.items()]
    return period, filterset, [period.error, *problems] if period.error else problems


def _menus(request: HttpRequest, agent: Agent) -> dict[str, Menu]:
    labels_by_parameter = {
        "status": {status: status for status in Status.values},
        "rating": {"good": "good", "bad": "bad", "none": "not rated"},
        "entityId": _names(agent, Activity.Kind.USER, request.GET.get("entityId")),
        "roomId": _names(agent, Activity.Kind.ROOM, request.GET.get("roomId")),
        "action": {name: name for name in commonest_names(Tally.Kind.ACTION, _MENU_LENGTH, agent)},
        "providerName": {name: name for name in commonest_names(Tally.Kind.PROVIDER, _MENU_LENGTH, agent)},
    }
    for parameter, labels in labels_by_parameter.items():
        # A menu lists only the commonest values, but it must still show the one that the address asks for.
        if chosen := request.GET.get(parameter):
            labels.setdefault(chosen, chosen)
    return {parameter: Menu.of(request, parameter, labels) for parameter, labels in labels_by_parameter.items()}


def _same_search_in_prompts(request: HttpRequest) -> str:
    """Django's `querystring` tag cannot build this query, because it has an argument of its own named `context`."""
    if not request.GET.get("q") or request.GET.get("context"):
        return ""
    query = request.GET.copy()
    query["context"] = request.GET["q"]
    del query["q"]
    query.pop("cursor", None)
    return query.urlencode()


def _names(agent: Agent, kind: str, chosen: str | None) -> dict[str, str]:
    known = Activity.objects.filter(agent=agent, kind=kind).values_list("key", "name")
    names = [*known.order_by("-last_seen")[:_MENU_LENGTH], *(known.filter(key=chosen) if chosen else ())]
    return dict(sorted(((key, name or key[:8]) for key, name in names), key=lambda pair: pair[1].casefold()))
