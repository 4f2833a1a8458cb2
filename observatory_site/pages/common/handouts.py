"""The texts behind "Copy for an assistant", which are the answers of the MCP tools."""

from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from observatory_app.models import Agent
from observatory_site.assistants.api import Refused
from observatory_site.assistants.findings import ListFindings
from observatory_site.assistants.inside import api_inside
from observatory_site.assistants.tool import Tool
from observatory_site.assistants.turns import ExplainTurn
from observatory_site.pages.common.views import page


@page()
@require_safe
def turn_text(request: HttpRequest, agent: Agent, interaction_id: UUID) -> HttpResponse:
    return _answer(request, ExplainTurn(agent=str(agent.uuid), turn=str(interaction_id)))


@page()
@require_safe
def finding_text(request: HttpRequest, agent: Agent, finding_id: int) -> HttpResponse:
    return _answer(request, ListFindings(agent=str(agent.uuid), finding=finding_id))


def _answer(request: HttpRequest, tool: Tool) -> HttpResponse:
    try:
        text, status = tool.answer(api_inside(request)), 200
    except Refused as refusal:
        if refusal.status in (400, 404):
            raise Http404(refusal.message) from None
        text, status = str(refusal), refusal.status
    return HttpResponse(text, content_type="text/plain; charset=utf-8", status=status)
