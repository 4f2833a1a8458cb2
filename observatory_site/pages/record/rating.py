"""Saves the rating form of the turn page, which may have been open for a long time."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.forms import CharField, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from observatory_app.access.permissions import RATE_PERMISSION
from observatory_app.models import Agent, Rating, Turn
from observatory_app.record.ratings import remove_rating, save_rating
from observatory_app.storage.locks import agent_transaction
from observatory_site.pages.common import forms
from observatory_site.pages.common.views import page
from observatory_site.pages.record.review import review_after

_REMOVE = "none"


class RatingForm(forms.PageForm):
    rating = forms.choice((*Rating.Value.values, _REMOVE))
    note = forms.text()
    then = forms.text()
    # This is the version of the rating that the page showed. It is empty if there was none.
    seen = CharField(required=False)

    def clean_rating(self) -> str:
        if not (rating := self.cleaned_data["rating"]):
            raise ValidationError(f"must be one of: {', '.join(Rating.Value.values)}")
        return str(rating)

    def clean_note(self) -> str:
        return str(self.cleaned_data["note"]).replace("\r\n", "\n")

    def clean_seen(self) -> str | None:
        return self.cleaned_data["seen"] if "seen" in self.data else None


@page(RATE_PERMISSION)
def rate(request: HttpRequest, agent: Agent, interaction_id: UUID) -> HttpResponse:
    if request.method != "POST":
        return redirect("turn", agent.uuid, interaction_id)
    sent = RatingForm.posted(request)
    value, note, is_reviewing = sent["rating"], sent["note"], sent["then"] == "review"
    context: dict[str, Any] = {"agent": agent, "tab": "turns", "value": value, "note": note}
    try:
        # Pruning and erasure take this lock too, so the turn cannot go between the check and the write.
        with agent_transaction(agent.uuid):
            turn = Turn.objects.select_related("rating").get(agent=agent, interaction_id=interaction_id)
            saved: Rating | None = getattr(turn, "rating", None)
            if saved and sent["seen"] not in (None, saved.version) and _is_in_conflict(request, saved, value, note):
                both = note if saved.note in note else f"{saved.note}\n\n{note}".strip()
                review_next = is_reviewing and review_after(request, agent, turn)
                context |= {"turn": turn, "both_notes": both, "review_next": review_next}
                return render(request, "record/rating_conflict.html", context)
            if value == _REMOVE:
                remove_rating(turn)
            else:
                save_rating(turn, rating=value, note=note, author=request.user.get_username())
    except (Agent.DoesNotExist, Turn.DoesNotExist):
        return render(request, "record/rating_too_late.html", context, status=404)
    messages.success(request, "The rating is removed." if value == _REMOVE else f"Rated {value}.")
    if is_reviewing:
        return redirect(review_after(request, agent, turn))
    return redirect("turn", agent.uuid, interaction_id)


def _is_in_conflict(request: HttpRequest, saved: Rating, value: str, note: str) -> bool:
    is_anothers_verdict = saved.value != value and saved.author != request.user.get_username()
    return is_anothers_verdict or (saved.note != note and bool(saved.note))
