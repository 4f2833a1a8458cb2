"""Says on a turn's page who judged it, and lets the page learn that the model has read it."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from observatory_app.explain.meaning.keeping import STATE, cannot_read
from observatory_app.explain.meaning.model import chosen_name
from observatory_app.explain.meaning.tasks import ask_to_read
from observatory_app.models import Agent, Turn
from observatory_site.pages.common.views import page, poll_ended


def reading_context(turn: Turn) -> dict[str, Any]:
    return {
        "reader": chosen_name(),
        "is_being_read": ask_to_read(turn),
        "is_reader_loading": STATE.is_loading,
        "reader_problem": STATE.problem and cannot_read(chosen_name(), STATE.problem),
    }


@page()
@require_safe
def reading(request: HttpRequest, agent: Agent, interaction_id: UUID) -> HttpResponse:
    turn = Turn.objects.filter(agent=agent, interaction_id=interaction_id).only("stored_status").first()
    context = reading_context(turn) if turn else {}
    return render(request, "explain/turn/reading.html", context) if context.get("is_being_read") else poll_ended()
