"""These views list and export an agent's turns."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, QueryDict, StreamingHttpResponse
from django.shortcuts import render

from observatory_app.access.permissions import EXPORT
from observatory_app.explain.search.closest import closest_matches
from observatory_app.explain.search.counts import TurnCount, count_turns
from observatory_app.explain.search.orders import BY_TIME, ORDERS
from observatory_app.explain.search.prompts import Scan, find_turns
from observatory_app.explain.search.tool_matches import tool_matches
from observatory_app.models import Agent
from observatory_app.storage.paging import TURN_ORDER
from observatory_app.upkeep.exports.audit import ExportAudit
from observatory_app.upkeep.exports.downloads import as_download
from observatory_app.upkeep.exports.streams import FORMATS, export_turns
from observatory_site.pages.common import forms
from observatory_site.pages.common.paging import Paged, cursor_of, is_at_top, page_of
from observatory_site.pages.common.period import Period, with_period
from observatory_site.pages.common.turn_filters import TurnFilters
from observatory_site.pages.common.views import page, wants_fragment
from observatory_site.pages.record.review import check_notice

_PAGE = 50


class ListForm(forms.PageForm):
    order = forms.text(BY_TIME)


class ExportForm(forms.PageForm):
    thought = forms.flag()

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        # This name is a keyword in Python.
        self.fields["as"] = forms.choice(FORMATS, default="jsonl")


@page()
@with_period
def turn_list(request: HttpRequest, agent: Agent, period: Period) -> HttpResponse:
    filters, order = TurnFilters(request, agent, period), ListForm.asked(request)["order"]
    problems = filters.problems + ([] if order in ORDERS else [f"order must be one of: {', '.join(ORDERS)}"])
    context: dict[str, Any] = {
        "agent": agent,
        "tab": "turns",
        "period": period,
        "problems": problems,
        "words": filters.in_use.get("words"),
        "typed": filters.typed,
        "filter_query": filters.query.urlencode(),
        "prompt_search": _same_search_in_prompts(filters),
        "is_order_set_aside": order != BY_TIME and "context" in filters.in_use,
        "check_notice": check_notice(agent) if "flag" in filters.in_use else "",
        "is_filtered": bool(filters.in_use or problems),
        "has_more_filters": bool(filters.in_use.keys() - {"words", "status", "metadata", "since", "until"}),
    }
    if not problems:
        context |= (
            _scanned(request, filters) if "context" in filters.in_use else _listed(request, agent, filters, order)
        )
        shown = [*context["found"].rows, *(near.turn for near in context.get("closest", ()))]
        context["tool_matches"] = tool_matches(shown, context["words"] or ())
    if wants_fragment(request):
        return render(request, "explain/turns_results.html", context)
    controls = {"menus": filters.menus(), "statuses": filters.statuses()}
    return render(request, "explain/turns.html", context | controls)


@page(EXPORT.permission)
@with_period
def export(request: HttpRequest, agent: Agent, period: Period) -> StreamingHttpResponse:
    filters, asked = TurnFilters(request, agent, period), ExportForm.asked(request)
    if filters.problems:
        raise BadRequest(filters.problems[0])
    form, thought = asked["as"], asked["thought"]

    def begin() -> Iterator[str]:
        audit = ExportAudit(request.user.get_username(), agent.uuid, "turns", form, filters.in_use)
        return export_turns(filters.matches, form, audit, scan=Scan.of(filters.in_use), thought=thought)

    return as_download(begin, "turns", form)


def _listed(request: HttpRequest, agent: Agent, filters: TurnFilters, order: str) -> dict[str, Any]:
    count = count_turns(agent, filters.matches, filters.in_use)
    turns, fields = filters.in_order(order, count)
    found = page_of(request, turns.select_related("rating", "pin"), fields, _PAGE)
    # New turns only appear on the first page.
    is_top = is_at_top(request)
    is_all = is_top and not found.next_cursor
    words = filters.in_use.get("words", ()) if is_all and not found.rows else ()
    return {
        "found": found,
        "order": order,
        "is_ranked": order != BY_TIME,
        "count": TurnCount(len(found.rows)) if is_all else count._replace(turns=max(count.turns, len(found.rows))),
        "closest": closest_matches(filters.matches_without_words, words) if words else [],
        "can_refresh": is_top,
    }


def _scanned(request: HttpRequest, filters: TurnFilters) -> dict[str, Any]:
    """Prompts are read one by one, newest first. That is too slow to count, sort or repeat every few seconds."""
    below = cursor_of(request, TURN_ORDER)
    scan = find_turns(filters.matches, scan=Scan.of(filters.in_use), limit=_PAGE, after=below)
    return {"scan": scan, "found": Paged(scan.rows, scan.next_cursor, is_first=below is None)}


def _same_search_in_prompts(filters: TurnFilters) -> str:
    """Django's `querystring` tag cannot build this query, because it has an argument of its own named `context`."""
    if not filters.typed["words"] or filters.typed["context"]:
        return ""
    query = filters.query_without("q", "words", "order")
    query["context"] = filters.typed["words"]
    return query.urlencode()
