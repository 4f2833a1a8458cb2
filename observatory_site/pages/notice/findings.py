"""These pages list an agent's findings, and show the evidence for one."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from observatory_app.access.permissions import RESOLVE
from observatory_app.explain.diff.prompts import diff_text
from observatory_app.explain.search.prompts import Scan
from observatory_app.models import Agent, Finding, Status, Tally, Watch
from observatory_app.notice.findings.alerts import choose_environments, failed_alerts, receivers, send
from observatory_app.notice.findings.history import WINDOW
from observatory_app.notice.findings.kind import Bar, Remedy
from observatory_app.notice.findings.kinds.prompt_change import change_of_line, texts_around
from observatory_app.notice.findings.records import resolve, set_muted
from observatory_app.notice.findings.shapes import STATES, Shown, findings_in, leading_in, order_of, parts_of
from observatory_app.notice.series import Series
from observatory_app.prove.replay.summaries import latest_replay
from observatory_app.storage.paging import newest_first
from observatory_app.storage.periods import statuses_between
from observatory_app.text import times
from observatory_site.pages.common import forms
from observatory_site.pages.common.charts import ColumnChart, column_chart
from observatory_site.pages.common.environments import environments_of, metadata_query, narrowing, pinned_to
from observatory_site.pages.common.links import cut_query, line_query, linkable
from observatory_site.pages.common.paging import page_of
from observatory_site.pages.common.views import page
from observatory_site.pages.explain.diff_layout import view_diff

_PAGE, _ON_OVERVIEW, _FAILED_ALERTS = 25, 8, 10
_MOST_CHOOSABLE = 100
_CHARTED_AROUND = 7 * times.DAY
_COUNTER_NAMES = {
    "errors": "errors",
    "empty": "empty outputs",
    "microseconds": "ms in all",
    "prompt_tokens": "prompt tokens",
}


class ListForm(forms.PageForm):
    state = forms.choice((*STATES, "changes"), default="open")


class MuteForm(forms.PageForm):
    muted = forms.flag()


def leading_findings(agent: Agent, metadata: Sequence[str]) -> dict[str, Any]:
    found = leading_in(agent, "open", metadata)
    return {
        "findings": _with_parts(list(newest_first(found, order_of("open"))[:_ON_OVERVIEW])),
        "open_count": found.count(),
        "empty": _none_in(agent, "open"),
    }


@page()
def finding_list(request: HttpRequest, agent: Agent) -> HttpResponse:
    state, metadata = ListForm.asked(request)["state"], narrowing(request, agent)
    changes = findings_in(agent, None, metadata).filter(kind="prompt-change")
    rows = changes if state == "changes" else leading_in(agent, state, metadata)
    found, failed = page_of(request, rows, order_of(state), _PAGE), failed_alerts(agent)
    context = {
        "agent": agent,
        "tab": "findings",
        "empty": _none_in(agent, state),
        "state": state,
        "states": [*((each, each.capitalize()) for each in STATES), ("changes", "Change log")],
        "found": found,
        "is_ranked": state == "open",
        "findings": _with_parts(found.rows),
        "receivers": list(receivers()),
        "failed_alerts": failed[:_FAILED_ALERTS],
        "failed_count": len(failed),
        "alerting": [(name, name not in agent.silenced_environments) for name in _choosable(request, agent)],
    }
    return render(request, "notice/findings.html", context)


@page()
def finding_page(request: HttpRequest, agent: Agent, finding_id: int) -> HttpResponse:
    shown = Shown.of(finding := _finding_or_404(agent, finding_id))
    bars = [Bar(*each) for each in finding.details["bars"]]
    # Shares are drawn against the whole, and amounts against the largest.
    top = max([1, *(bar.value for bar in bars)])
    remedy, texts, name = shown.remedy, texts_around(finding, shown.records), finding.provider_name
    pinned = pinned_to(request, agent, finding.environment)
    context = {
        "agent": agent,
        "tab": "findings",
        "shown": shown,
        "finding": finding,
        "related": _related(agent, finding),
        "bars": [bar._replace(value=bar.value / top) for bar in bars],
        "chart": _chart(agent, finding, pinned),
        "diff": texts and view_diff(name or "The template", diff_text(*texts), is_provider=bool(name)),
        "change": change_of_line(agent, finding.environment, name, shown.text)
        if shown.is_line and shown.text
        else None,
        "turns_query": _pinned(_turns_query(shown), pinned),
        "pattern_query": _pinned(_pattern_query(finding), pinned),
        "remedy": remedy,
        "replay_query": remedy and _pinned(_replay_query(shown, remedy), pinned),
        "replayed": remedy and latest_replay(agent, without=remedy.without, line=remedy.line),
    }
    return render(request, "notice/finding.html", context)


@page(RESOLVE.permission)
def mute(request: HttpRequest, agent: Agent, finding_id: int) -> HttpResponse:
    if request.method == "POST":
        set_muted(_finding_or_404(agent, finding_id), MuteForm.posted(request)["muted"])
    return redirect("finding", agent.uuid, finding_id)


@page(RESOLVE.permission)
def resolve_finding(request: HttpRequest, agent: Agent, finding_id: int) -> HttpResponse:
    if request.method == "POST":
        resolve(_finding_or_404(agent, finding_id), request.user.get_username())
    return redirect("finding", agent.uuid, finding_id)


@page("observatory_app.change_agent")
def send_test_alert(request: HttpRequest, agent: Agent) -> HttpResponse:
    body = f"This is a test. Alerts about {agent} will arrive here.\n{settings.OBSERVATORY_ADDRESS}/"
    for name, address in receivers().items() if request.method == "POST" else ():
        if problem := send(address, "Observatory: test", body, "info"):
            messages.error(request, f"{name}, failed. It {problem.text}. The server's log may have more.")
        else:
            messages.success(request, f"{name}, took the test.")
    return redirect("findings", agent.uuid)


@page("observatory_app.change_agent")
def choose_alerts(request: HttpRequest, agent: Agent) -> HttpResponse:
    if request.method == "POST":
        # An environment that has appeared since the form was drawn was not unticked.
        offered, ticked = request.POST.getlist("offered"), request.POST.getlist("alerts")
        choices = {name: name in ticked for name in _choosable(request, agent) if name in offered}
        choose_environments(agent, choices, request.user.get_username())
        messages.success(request, "Saved which environments alert.")
    return redirect("findings", agent.uuid)


def _choosable(request: HttpRequest, agent: Agent) -> list[str]:
    """A silenced environment is listed even once it is the only one, or else it could never alert again."""
    return list(dict.fromkeys([*environments_of(request, agent)[:_MOST_CHOOSABLE], *agent.silenced_environments]))


def _pinned(query: str, pairs: list[str]) -> str:
    return f"{query}&{metadata_query(pairs)}" if query and pairs else query


def _with_parts(findings: Sequence[Finding]) -> list[tuple[Shown, list[Finding]]]:
    parts = parts_of(findings)
    return [(Shown.of(each), parts[each.pk]) for each in findings]


def _related(agent: Agent, finding: Finding) -> list[tuple[str, list[Finding]]]:
    listed = findings_in(agent, None).order_by("since")
    groups = {
        "With the same cause, and resolved or muted with this one": parts_of([finding])[finding.pk],
        "Part of": list(listed.filter(parts=finding)),
        "The last time": list(listed.filter(returns=finding)),
        "It came back": list(listed.filter(previous=finding)),
    }
    return [(label, found) for label, found in groups.items() if found]


def _none_in(agent: Agent, state: str) -> str:
    examined_at = Watch.objects.filter(agent=agent).values_list("examined_at", flat=True).first()
    if not examined_at:
        return "The turns have not been looked through yet."
    none = "No change is on record." if state == "changes" else f"No finding is {state}."
    return (
        f"{none} The newest turns have not been looked through yet."
        if examined_at < (agent.last_contact or 0)
        else none
    )


def _finding_or_404(agent: Agent, finding_id: int) -> Finding:
    if finding := findings_in(agent, None).filter(pk=finding_id).first():
        return finding
    raise Http404("There is no such finding. It goes when the turns behind it are pruned or erased.")


def _turns_query(shown: Shown) -> str:
    finding = shown.finding
    if "filter" not in finding.details:
        return ""
    bounds = {"since": finding.since, "until": finding.resolved_at and finding.resolved_at + 1}
    query = finding.details["filter"] | {name: at for name, at in bounds.items() if at}
    return line_query(shown.text, drew_on=False, **query) if shown.is_line and shown.text else urlencode(query)


def _pattern_query(finding: Finding) -> str:
    """A pattern's figures are those of a fortnight, and a rise is held against the turns beside it."""
    if "unit" not in (details := finding.details):
        return ""
    since = details["last"] - WINDOW if "trait" in details else finding.since
    asked = {"score": details["score"], "unit": details["unit"], "pattern": details.get("trait"), "since": since}
    return urlencode({name: value for name, value in asked.items() if value})


def _replay_query(shown: Shown, remedy: Remedy) -> str:
    if remedy.without:
        return cut_query(remedy.without)
    # A reply about something else would fail a check of the line's wording. An instruction is drawn on by none.
    scan = Scan(remedy.line, drew_on=True)
    drew_on = shown.is_line and any(scan.matches(record.turn) for record in shown.records)
    # A replacement would not fit a line that was cut for the address.
    fits = remedy.new_line is not None and all(each == linkable(each) for each in (remedy.line, remedy.new_line))
    new = {"new": remedy.new_line} if fits else {}
    return line_query(remedy.line, drew_on=drew_on, **shown.finding.details.get("filter", {}), **new)


def _chart(agent: Agent, finding: Finding, metadata: list[str]) -> ColumnChart | None:
    if not (counter := finding.details.get("chart")):
        return None
    since, until = finding.since - _CHARTED_AROUND, (finding.resolved_at or times.now()) + _CHARTED_AROUND
    turn_count = statuses_between([agent], since, until, metadata=metadata)[agent.pk].total()
    series, name = (
        Series(agent, since, until, zone=timezone.get_current_timezone(), turn_count=turn_count, metadata=metadata),
        finding.provider_name,
    )
    if counter == "statuses":
        return column_chart(series, Status.values, series.statuses(), kinds_are="status")
    unit, label = 1000 if counter == "microseconds" else 1, _COUNTER_NAMES[counter]
    counts = [{label: each[name] // unit} for each in series.counts(Tally.Kind.PROVIDER, counter, [name])]
    return column_chart(series, [label], counts, providerName=name)
