"""This page shows what is stored about a user, and erases it once the operator confirms."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from observatory_app.models import Agent
from observatory_app.permissions import ERASE
from observatory_site.pages.common import page
from timeline_app.erasure.eraser import SURVEYED_TURNS, Eraser
from timeline_app.models import Activity


@page(ERASE.permission)
def erase_page(request: HttpRequest, agent: Agent, key: UUID) -> HttpResponse:
    everywhere = request.GET.get("everywhere") == "true"
    known = Activity.objects.filter(agent__in=Agent.objects.all(), kind=Activity.Kind.USER, key=str(key))
    eraser = Eraser(key, None if everywhere else agent.uuid)
    context = {
        "agent": agent,
        "tab": "users",
        "key": key,
        "name": known.filter(agent=agent).values_list("name", flat=True).first(),
        "everywhere": everywhere,
        "other_agents": known.exclude(agent=agent).count(),
        "surveyed": SURVEYED_TURNS,
        "before": eraser.survey(),
    }
    if request.method == "POST":
        context["erased"] = eraser.erase(actor=request.user.get_username())
        context["after"] = eraser.survey()
    return render(request, "pages/erase.html", context)
