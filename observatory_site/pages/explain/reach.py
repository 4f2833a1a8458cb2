"""These pages say who got a line: whose prompts held it, and whose replies and tool calls drew on it."""

from collections.abc import Iterator
from uuid import UUID

from django.core.exceptions import BadRequest
from django.db.models import Count, Max, Min, Q, QuerySet, Sum
from django.forms import ValidationError
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render

from observatory_app.access.permissions import EXPORT
from observatory_app.explain.sources.reach import checked_text, read_part
from observatory_app.explain.sources.reach_jobs import start_reach
from observatory_app.models import Agent, Reach, ReachedUser
from observatory_app.storage.paging import in_chunks
from observatory_app.storage.periods import statuses_between
from observatory_app.upkeep.exports.audit import ExportAudit
from observatory_app.upkeep.exports.downloads import as_download
from observatory_app.upkeep.exports.spreadsheets import csv_lines, utc_time
from observatory_site.pages.common import forms
from observatory_site.pages.common.environments import metadata_query, switched
from observatory_site.pages.common.links import line_query
from observatory_site.pages.common.paging import page_of
from observatory_site.pages.common.views import page, poll_ended, wants_fragment

_GLANCE_SECONDS = 1
_PAGE = 100
_ORDER = ("acted", "repeated", "turns", "pk")
_COLUMNS = (
    "entityId",
    "entityName",
    "turns",
    "repeated",
    "echoed",
    "firstSeen",
    "lastSeen",
    "latestInteractionId",
    "toldAt",
    "reply",
    "acted",
)


class ReachForm(forms.PageForm):
    text = forms.text()

    def clean_text(self) -> str:
        try:
            return checked_text(self.cleaned_data["text"])
        except ValueError as error:
            raise ValidationError(str(error)) from None


@page()
def count_reach(request: HttpRequest, agent: Agent) -> HttpResponse:
    """As a fragment, it gives a quick count for the turn page, and stores nothing."""
    text, metadata = ReachForm.asked(request)["text"], switched(request, agent)
    if wants_fragment(request):
        part = read_part(agent, text, seconds=_GLANCE_SECONDS, metadata=metadata)
        context = {
            "part": part,
            "turns": part.total("turns"),
            "repeated": part.total("repeated"),
            "acted": part.total("acted"),
        }
        return render(request, "explain/turn/reach.html", context)
    return redirect("reach", agent.uuid, start_reach(agent, text, metadata).pk)


@page()
def reach_page(request: HttpRequest, agent: Agent, reach_id: UUID) -> HttpResponse:
    reach = _reach_or_404(agent, reach_id)
    stored = max(statuses_between([agent], metadata=reach.metadata)[agent.pk].total(), reach.read)
    context = {"agent": agent, "tab": "turns", "reach": reach, "stored": stored}
    if wants_fragment(request):
        return poll_ended() if reach.is_done else render(request, "explain/parts/reach_progress.html", context)
    totals = reach.users.aggregate(
        held=Sum("turns", default=0),
        drawn=Sum("repeated", default=0),
        echoes=Sum("echoed", default=0),
        deeds=Sum("acted", default=0),
        told=Count("entity_id", filter=Q(repeated__gt=0) | Q(acted__gt=0)),
        first=Min("first_seen"),
        last=Max("last_seen"),
    )
    found = page_of(request, _users(reach), _ORDER, _PAGE)
    query = line_query(reach.text, drew_on=totals["drawn"] > totals["echoes"])
    query += f"&{metadata_query(reach.metadata)}" if reach.metadata else ""
    context |= {"is_stale": reach.metadata != switched(request, agent)}
    context |= {"totals": totals, "found": found, "is_ranked": True, "line_query": query}
    return render(request, "explain/reach.html", context)


@page(EXPORT.permission)
def export_reach(request: HttpRequest, agent: Agent, reach_id: UUID) -> StreamingHttpResponse:
    reach = _reach_or_404(agent, reach_id)
    if not reach.is_done:
        raise BadRequest("This list is not complete yet.")

    def begin() -> Iterator[str]:
        audit = ExportAudit(request.user.get_username(), agent.uuid, "reached-users", "csv", {"text": reach.text})
        users = (user for chunk in in_chunks(_users(reach), _ORDER, size=500) for user in chunk)
        return csv_lines(_COLUMNS, map(_row, audit.counting(users, lambda _: agent)))

    return as_download(begin, "reach", "csv")


def _reach_or_404(agent: Agent, reach_id: UUID) -> Reach:
    if reach := Reach.objects.filter(agent=agent, pk=reach_id).first():
        return reach
    raise Http404("This list is no longer kept. Make it again from the turn.")


def _users(reach: Reach) -> QuerySet[ReachedUser]:
    return reach.users.select_related("turn").defer("turn__question_text", "turn__thought", "turn__labels")


def _row(user: ReachedUser) -> list[object]:
    who = [str(user.entity_id or ""), user.turn.entity_name if user.entity_id else ""]
    seen = map(utc_time, (user.first_seen, user.last_seen))
    told = [utc_time(user.turn.timestamp), user.turn.response_text] if user.repeated else ["", ""]
    return [*who, user.turns, user.repeated, user.echoed, *seen, str(user.turn.interaction_id), *told, user.acted]
