"""These pages show what erasing a user would change, start the erasure, follow it, and clean what it left."""

import re
from uuid import UUID, uuid4

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db.models import Q
from django.forms import Field, MultipleHiddenInput
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from observatory_app.access.permissions import ERASE
from observatory_app.models import Agent
from observatory_app.models.visibility import may_see
from observatory_app.storage.catching_up import catch_up_all
from observatory_app.storage.locks import agent_transaction
from observatory_app.text.ids import id_or_none
from observatory_site.pages.common import forms
from observatory_site.pages.common.views import page, poll_ended, wants_fragment
from timeline_app.erasure.cleaning import queue_cleaning, show_leftovers
from timeline_app.erasure.eraser import NAME_UNKNOWN, agents_in_scope, failed_attempts, queue_erasure
from timeline_app.erasure.gathering import earlier_erasures
from timeline_app.erasure.leftovers import KINDS, SHORTEST_MESSAGE
from timeline_app.erasure.marks import KEPT_DAYS
from timeline_app.erasure.preview import PREVIEWED_TURNS, preview_erasure
from timeline_app.models import Activity, ErasureRequest

_LABELS = {
    "id": "Their id",
    "name": "Their name, or a part of it",
    "nameInOtherCase": "That word in lower case",
    "messages": "A message that they sent",
    "replies": "A reply that only they got",
}


class ScopeForm(forms.PageForm):
    everywhere = forms.flag()
    allRooms = forms.flag()


class EraseForm(forms.PageForm):
    erasure = forms.Parsed(id_or_none)


class CleanForm(forms.PageForm):
    kind = forms.choice(KINDS)
    turn = Field(required=False, widget=MultipleHiddenInput)
    everyTurn = forms.Button()


@page(ERASE.permission)
def erase_page(request: HttpRequest, agent: Agent, key: UUID) -> HttpResponse:
    asked = ScopeForm.asked(request)
    everywhere, all_rooms = asked["everywhere"], asked["allRooms"]
    scope = None if everywhere else agent.uuid
    if not may_see(scope):
        raise BadRequest("Your account is limited to some agents, so it erases a user from one agent at a time.")
    if request.method == "POST":
        erasure = ErasureRequest(
            entity_id=key, agent_uuid=scope, all_rooms=all_rooms, actor=request.user.get_username()
        )
        return redirect("erasure", agent.uuid, _start_once(erasure, agent, EraseForm.posted(request)["erasure"]))
    catch_up_all()
    known = Activity.objects.filter(agent__in=Agent.objects.all(), kind=Activity.Kind.USER, key=str(key))
    context = {
        "agent": agent,
        "tab": "users",
        "key": key,
        "name": known.filter(agent=agent).values_list("name", flat=True).first(),
        "everywhere": everywhere,
        "all_rooms": all_rooms,
        "other_agents": Agent.objects.filter(pk__in=known.exclude(agent=agent).values("agent")),
        "previewed": PREVIEWED_TURNS,
        "preview": preview_erasure(key, agents_in_scope(scope), all_rooms=all_rooms),
        "erasure_id": uuid4(),
        "earlier": earlier_erasures(key).first(),
        "name_unknown": NAME_UNKNOWN,
    }
    return render(request, "upkeep/erase.html", context)


@page(ERASE.permission)
def erasure_page(request: HttpRequest, agent: Agent, erasure_id: UUID) -> HttpResponse:
    erasure = get_object_or_404(ErasureRequest, pk=erasure_id)
    if request.method == "POST":
        _clean(request, erasure)
        return redirect("erasure", agent.uuid, erasure.pk)
    context = {
        "agent": agent,
        "tab": "users",
        "erasure": erasure,
        "failures": failed_attempts(erasure),
        "shortest_message": SHORTEST_MESSAGE,
        "kept_days": KEPT_DAYS,
    }
    if wants_fragment(request):
        return poll_ended() if erasure.is_done else render(request, "upkeep/parts/erasure_progress.html", context)
    if erasure.is_done:
        context["leftovers"] = [(_LABELS[shown.kind], shown) for shown in show_leftovers(erasure)]
    return render(request, "upkeep/erasure.html", context)


def _clean(request: HttpRequest, erasure: ErasureRequest) -> None:
    posted = CleanForm.posted(request)
    if not posted["kind"] or not all(re.fullmatch("[0-9]{1,18}", each) for each in posted["turn"]):
        raise BadRequest("The form must name a kind of leftover, and turns by their numbers.")
    turns = None if posted["everyTurn"] else [int(each) for each in posted["turn"]]
    if turns == []:
        messages.error(request, "Nothing was erased, since no turn was ticked.")
    elif not queue_cleaning(erasure, posted["kind"], turns, request.user.get_username()):
        messages.error(request, "Nothing was erased: other leftovers are being cleaned, or these are no longer known.")


def _start_once(erasure: ErasureRequest, agent: Agent, form_id: UUID | None) -> UUID:
    """The same form again, or a second one while the first is under way, leads to the erasure that has begun."""
    under_way = Q(entity_id=erasure.entity_id, agent_uuid=erasure.agent_uuid, all_rooms=erasure.all_rooms)
    with agent_transaction(agent.uuid):
        if begun := ErasureRequest.objects.filter(Q(pk=form_id) | under_way).first():
            return begun.pk
        erasure.pk = form_id or erasure.pk
        queue_erasure(erasure)
    return erasure.pk
