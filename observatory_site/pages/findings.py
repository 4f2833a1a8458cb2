"""These pages list an agent's findings, and show the evidence for one."""

from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from observatory_app import times
from observatory_app.analysis.diff import diff_text
from observatory_app.analysis.periods import statuses_between
from observatory_app.analysis.series import Series
from observatory_app.findings.alerts import scheme_of, send
from observatory_app.findings.kind import Bar
from observatory_app.findings.parts import calls_by_purpose, texts_by_provider
from observatory_app.findings.shapes import STATES, Shown, findings_in, order_of
from observatory_app.models import Agent, Finding, Status, Tally
from observatory_app.replay.summaries import latest_without
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.paging import newest_first
from observatory_site.pages.charts import ColumnChart, column_chart
from observatory_site.pages.common import page
from observatory_site.pages.diff_layout import DiffView, view_diff
from observatory_site.pages.links import cut_query, fix_query
from observatory_site.pages.paging import page_of

_PAGE, _ON_OVERVIEW = 25, 8
_CHARTED_AROUND = 7 * times.DAY
_COUNTER_NAMES = {"errors": "errors", "empty": "empty outputs", "microseconds": "ms in all", "prompt_tokens": "tokens"}


def leading_findings(agent: Agent) -> dict[str, Any]:
    found = findings_in(agent, "open")
    return {
        "findings": [*map(Shown.of, newest_first(found, order_of("open"))[:_ON_OVERVIEW])],
        "open_count": found.count(),
    }


@page()
def finding_list(request: HttpRequest, agent: Agent) -> HttpResponse:
    state = request.GET.get("state") or "open"
    if state not in (*STATES, "changes"):
        raise BadRequest(f"state must be one of: {', '.join(STATES)}, changes")
    rows = findings_in(agent, None).filter(kind="prompt-change") if state == "changes" else findings_in(agent, state)
    found = page_of(request, rows, order_of(state), _PAGE)
    context = {
        "agent": agent,
        "tab": "overview",
        "state": state,
        "states": [*((each, each.capitalize()) for each in STATES), ("changes", "Change log")],
        "found": found,
        "is_ranked": state == "open",
        "findings": [*map(Shown.of, found.rows)],
        "receivers": [*map(scheme_of, settings.OBSERVATORY_ALERT_URLS)],
    }
    return render(request, "pages/findings.html", context)


@page()
def finding_page(request: HttpRequest, agent: Agent, finding_id: int) -> HttpResponse:
    shown = Shown.of(finding := _finding_or_404(agent, finding_id))
    bars = [Bar(*each) for each in finding.details["bars"]]
    top = max((bar.value for bar in bars), default=0) or 1
    bounds = {"since": finding.since, "until": finding.resolved_at and finding.resolved_at + 1}
    query = finding.details.get("filter", {}) | {name: at for name, at in bounds.items() if at}
    context = {
        "agent": agent,
        "tab": "overview",
        "shown": shown,
        "finding": finding,
        "bars": [bar._replace(value=bar.value / top) for bar in bars],
        "chart": _chart(agent, finding),
        "diff": _diff(shown),
        "turns_query": urlencode(query) if "filter" in finding.details else "",
        "replay_query": _replay_query(shown),
        "replayed": latest_without(agent, finding.provider_name) if finding.kind == "dead-weight" else None,
    }
    return render(request, "pages/finding.html", context)


@page("observatory_app.mute_finding")
def mute(request: HttpRequest, agent: Agent, finding_id: int) -> HttpResponse:
    if request.method == "POST":
        with agent_transaction(agent.uuid):
            finding = _finding_or_404(agent, finding_id)
            finding.is_muted = request.POST.get("muted") == "true"
            finding.save(update_fields=["is_muted"])
    return redirect("finding", agent.uuid, finding_id)


@page("observatory_app.change_agent")
def send_test_alert(request: HttpRequest, agent: Agent) -> HttpResponse:
    body = f"This is a test. Alerts about {agent} will arrive here.\n{settings.OBSERVATORY_ADDRESS}/"
    for number, address in enumerate(settings.OBSERVATORY_ALERT_URLS if request.method == "POST" else (), 1):
        if send(address, "Observatory: test", body, "info"):
            messages.success(request, f"Receiver {number}, {scheme_of(address)}, took the test.")
        else:
            messages.error(request, f"Receiver {number}, {scheme_of(address)}, failed. The server's log has the cause.")
    return redirect("findings", agent.uuid)


def _finding_or_404(agent: Agent, finding_id: int) -> Finding:
    if finding := findings_in(agent, None).filter(pk=finding_id).first():
        return finding
    raise Http404("There is no such finding. It goes when the turns behind it are pruned or erased.")


def _replay_query(shown: Shown) -> str:
    if not shown.kind.trial:
        return ""
    if shown.text:
        return fix_query(shown.text, **shown.finding.details.get("filter", {}))
    return cut_query(shown.finding.provider_name) if shown.finding.provider_name else ""


def _chart(agent: Agent, finding: Finding) -> ColumnChart | None:
    if not (counter := finding.details.get("chart")):
        return None
    since, until = finding.since - _CHARTED_AROUND, (finding.resolved_at or times.now()) + _CHARTED_AROUND
    turn_count = statuses_between([agent], since, until)[agent.pk].total()
    series, name = (
        Series(agent, since, until, zone=timezone.get_current_timezone(), turn_count=turn_count),
        finding.provider_name,
    )
    if counter == "statuses":
        return column_chart(series, Status.values, series.statuses(), kinds_are="status")
    unit, label = 1000 if counter == "microseconds" else 1, _COUNTER_NAMES[counter]
    counts = [{label: each[name] // unit} for each in series.counts(Tally.Kind.PROVIDER, counter, [name])]
    return column_chart(series, [label], counts, providerName=name)


def _diff(shown: Shown) -> DiffView | None:
    """Its two turns are the first with the new text, and the last with the old."""
    details, name = shown.finding.details, shown.finding.provider_name
    calls = [call for record in shown.records if (call := calls_by_purpose(record).get(details.get("purpose", "")))]
    if not details.get("diff") or len(calls) != 2 or any(record.damage for record in shown.records):
        return None
    new, old = (texts_by_provider(call).get(name) for call in calls)
    return view_diff(name or "The template", diff_text(old, new), is_provider=bool(name))
