from django.db.models import QuerySet

from observatory_app.api.filters import IdFilter, PeriodFilterSet, TextFilter, one_of
from observatory_app.models import Agent, Status, Turn
from observatory_app.models.turns import has_label, has_status
from observatory_app.storage.search import matching
from observatory_app.storage.shortlists import shortlisted
from timeline_app.models import Review

Turns = QuerySet[Turn]
_LABEL_KINDS = {"action": "action", "providerName": "ran", "tag": "tag"}


class TurnFilterSet(PeriodFilterSet):
    """The filters of GET /turns, which the Turns page and every export share."""

    q = TextFilter(method="search", label="Text in the question, thought or reply")
    context = TextFilter(method="left_to_the_scan", label="Text in a prompt")
    entityId = IdFilter(field_name="entity_id", label="This user's turns")
    roomId = IdFilter(field_name="room_id", label="This room's turns")
    status = one_of(Status.values, method="with_status", label="Turns that ended so")
    action = TextFilter(method="with_label", label="An action that was chosen or ran")
    providerName = TextFilter(method="with_label", label="A provider that ran")
    tag = TextFilter(method="with_label", label="A tag")
    rating = one_of([*Review.Rating.values, "none"], method="with_rating", label="The operator's rating")

    class Meta:
        model = Turn
        fields: list[str] = []

    def search(self, turns: Turns, name: str, text: str) -> Turns:
        return matching(turns, text)

    def left_to_the_scan(self, turns: Turns, name: str, text: str) -> Turns:
        """The database cannot see into prompts; callers pass `context` on to scanning.py."""
        return turns

    def with_status(self, turns: Turns, name: str, status: str) -> Turns:
        if status == Status.TIMEOUT:
            stored = Turn.objects.filter(agent__in=Agent.objects.all(), stored_status__in=[status, Status.RUNNING])
            turns = shortlisted(turns, stored)
        return turns.filter(has_status(status))

    def with_label(self, turns: Turns, name: str, value: str) -> Turns:
        return turns.filter(has_label(_LABEL_KINDS[name], value))

    def with_rating(self, turns: Turns, name: str, rating: str) -> Turns:
        if rating == "none":
            return turns.filter(review__isnull=True)
        return shortlisted(turns, Turn.objects.filter(review__rating=rating)).filter(review__rating=rating)
