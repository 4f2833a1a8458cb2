"""Walks through the flagged turns that nobody has rated, newest first."""

from collections.abc import Sequence
from urllib.parse import urlencode

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from observatory_app.explain.sources.checking import MOST_WAITING, backlog_of, is_checking
from observatory_app.models import Agent, Turn
from observatory_app.models.flags import ANY, has_flag
from observatory_app.models.turns import has_metadata
from observatory_app.storage.paging import TURN_ORDER, encode_cursor, newest_first
from observatory_site.pages.common.environments import asked_metadata, linked_query, narrowing
from observatory_site.pages.common.forms import refuse_unread_filters
from observatory_site.pages.common.paging import cursor_of
from observatory_site.pages.common.views import page

MOST_COUNTED = 1_000


def to_review(agent: Agent, metadata: Sequence[str]) -> QuerySet[Turn]:
    return Turn.objects.filter(has_flag(ANY), has_metadata(metadata, leads=False), agent=agent, rating__isnull=True)


def count_to_review(agent: Agent, metadata: Sequence[str]) -> str:
    count = newest_first(to_review(agent, metadata), TURN_ORDER).values("pk")[:MOST_COUNTED].count()
    return f"{count:,}{'+' if count == MOST_COUNTED else ''}" if count else ""


def check_notice(agent: Agent) -> str:
    """Says why flags may be missing, if they may."""
    if not is_checking():
        return (
            "Checking is off (OBSERVATORY_CHECKER), so no new turn is flagged as differs, invented argument or steered."
        )
    if not (waiting := backlog_of(agent)):
        return ""
    return (
        f"{waiting:,}{'+' * (waiting == MOST_WAITING)} turns have not been checked against their sources yet, so "
        "the flags differs, invented argument and steered are of a sample. The newest are checked first."
    )


def review_after(request: HttpRequest, agent: Agent, turn: Turn) -> str:
    """The walk goes on from each turn's page, so that page's address holds the walk's metadata."""
    query = urlencode({"cursor": encode_cursor(turn, TURN_ORDER), "metadata": asked_metadata(request)}, doseq=True)
    return f"{reverse('review', args=[agent.uuid])}?{query}"


@page()
def review_next(request: HttpRequest, agent: Agent) -> HttpResponse:
    after = cursor_of(request, TURN_ORDER)
    metadata, linked = narrowing(request, agent), linked_query(request, "&")
    refuse_unread_filters(request)
    if turn := newest_first(to_review(agent, metadata), TURN_ORDER, after).first():
        return redirect(f"{reverse('turn', args=[agent.uuid, turn.interaction_id])}?review=true{linked}")
    is_any_left = to_review(agent, metadata).exists()
    messages.success(
        request, "That was the last. These are left." if is_any_left else "No flagged turn is left to rate."
    )
    unrated = "&rating=unreviewed" if is_any_left else ""
    return redirect(f"{reverse('turns', args=[agent.uuid])}?flag={ANY}{unrated}{linked}")
