"""Saves or removes the score that an operator gives a conversation on its page."""

import json
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from observatory_app.access.permissions import RATE_PERMISSION
from observatory_app.models import Agent
from observatory_app.record.room_scores import remove_room_score, save_room_score
from observatory_app.turns.wire import Refusal
from observatory_site.pages.common import forms
from observatory_site.pages.common.views import page


class ScoreForm(forms.PageForm):
    name = forms.text()
    value = forms.text()
    comment = forms.text()
    remove = forms.Button()


@page(RATE_PERMISSION)
def score_room(request: HttpRequest, agent: Agent, key: UUID) -> HttpResponse:
    if not agent.turn_set.filter(room_id=key).exists():
        raise Http404(f"{agent} has no turns of this room. They may have been pruned or erased.")
    if request.method == "POST":
        sent, author = ScoreForm.posted(request), request.user.get_username()
        if sent["remove"]:
            remove_room_score(agent, key, name=sent["name"], author=author)
            messages.success(request, "The score is removed.")
        else:
            score = {"name": sent["name"].strip(), "value": _value(sent["value"]), "author": author}
            try:
                save_room_score(agent.uuid, key, score | {"comment": sent["comment"].replace("\r\n", "\n")})
                messages.success(request, "The score is saved.")
            except Refusal as refusal:
                messages.error(request, f"The score was not saved. {refusal}.")
    return redirect("room", agent.uuid, key)


def _value(typed: str) -> object:
    try:
        return json.loads(typed.lower()) if typed.strip().isalpha() else float(typed)
    except ValueError:
        return typed
