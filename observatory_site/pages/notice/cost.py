"""The Cost page: money, tokens and time by day, model and user."""

import itertools

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from observatory_app.models import Agent
from observatory_app.notice.timings import TIMED_TURNS
from observatory_app.notice.usage import TIMED_BY_USER, Usage
from observatory_app.upkeep.prices import is_repricing
from observatory_site.pages.common import forms
from observatory_site.pages.common.paging import numbered_page
from observatory_site.pages.common.period import Period, bad_period, with_period
from observatory_site.pages.common.views import page

_DAYS, _ROWS_A_PAGE, _UNPRICED_NAMED = 31, 100, 20
_GROUPS = ("day", "model", "user")


class CostForm(forms.PageForm):
    by = forms.choice(_GROUPS, default="day")


@page()
@with_period
def cost_page(request: HttpRequest, agent: Agent, period: Period) -> HttpResponse:
    context = {"agent": agent, "tab": "cost", "period": period, "title": "Cost"}
    by = CostForm.asked(request)["by"]
    if period.error:
        return bad_period(request, context)
    usage = Usage(agent, period.scope)
    models = usage.by_model(timed=by == "model")
    days = itertools.islice(usage.by_day(timezone.get_current_timezone()), _DAYS + 1)
    rows = list(days) if by == "day" else models if by == "model" else usage.by_user()
    whole = usage.in_all(rows if by == "user" else ())
    earlier = rows.pop().bounds if by == "day" and len(rows) > _DAYS else None
    shown = numbered_page(request, rows, _ROWS_A_PAGE)
    top = max((row.counts.cost for row in rows), default=0) or 1
    context |= {
        "by": by,
        "groups": _GROUPS,
        "whole": whole,
        "unpriced": [row for row in models if row.counts.unpriced_calls][:_UNPRICED_NAMED],
        "is_repricing": is_repricing(agent),
        "shown": shown,
        "rows": [(row, row.counts.cost / top) for row in shown],
        "earlier_until": earlier and earlier[1],
        "timed_turns": TIMED_TURNS,
        "timed_by_user": TIMED_BY_USER,
    }
    return render(request, "notice/cost.html", context)
