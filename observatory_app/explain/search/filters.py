"""The filters that the API, the pages and the commands share."""

from collections.abc import Sequence
from functools import partial
from typing import Any
from uuid import UUID

import django_filters
from django.db.models import Exists, OuterRef, Q, QuerySet

from observatory_app.explain.search import rare
from observatory_app.explain.search.fields import (
    FlagFilter,
    IdFilter,
    MetadataFilter,
    ScoreFilter,
    TextFilter,
    TimeFilter,
    WordsFilter,
    any_of,
    filter_name,
    one_of,
    score_lookups,
)
from observatory_app.models import ASPECT_BITS, Agent, ProviderEntry, Rating, Score, Status, Turn
from observatory_app.models.entries import has_aspect
from observatory_app.models.flags import ANY, FLAGS, Flag, has_flag, has_rare_flag, is_bad
from observatory_app.models.turns import has_label, has_metadata, has_status
from observatory_app.storage.reads import entries_of_interaction
from observatory_app.storage.search_index import matching, matching_words
from observatory_app.storage.shortlists import shortlisted
from observatory_app.text.ids import parse_interaction_id

Turns = QuerySet[Turn]
UNREVIEWED = "unreviewed"
# Each of these has an index that leaves fewer turns than that of an environment or a release.
_CHOOSY = ("interactionId", "entityId", "roomId", "flag", "score", "rating", "pinned", "q", "words")
_SPOKEN_NAMES = {
    "q": "text",
    "context": "text in a prompt",
    "drewOn": "a reply that drew on it",
    "actedOn": "a tool call that drew on it",
    "interactionId": "turn",
    "pinned": "a pin",
    "entityId": "user",
    "roomId": "room",
    "providerName": "provider",
    "modelName": "model",
}


def spoken_name(filter_name: str) -> str:
    return _SPOKEN_NAMES.get(filter_name, filter_name)


class BadFilter(ValueError):
    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f"{field} {cause}")
        self.field, self.cause = field, cause


class ScopeFilterSet(django_filters.FilterSet):
    """The filters that every read of many turns takes."""

    since = TimeFilter(lookup_expr="gte", label="From this time on")
    until = TimeFilter(lookup_expr="lt", label="Before this time")
    metadata = MetadataFilter(method="with_metadata", label="KEY=value; in a query, also metadata.KEY=value")

    base_filters: dict[str, django_filters.Filter]
    # A caller that has a better index than the metadata's clears this.
    may_lead = True

    def __init__(self, data: Any = None, *args: Any, **kwargs: Any) -> None:
        # django-filter copies every filter and builds a form field for it, which takes longer than the query.
        asked = {filter_name(parameter) for parameter in data or ()}
        self.base_filters = {name: each for name, each in self.base_filters.items() if name in asked}
        super().__init__(data, *args, **kwargs)

    def checked(self) -> dict[str, Any]:
        """Returns the parsed values, or raises BadFilter for the first bad one."""
        for field, causes in self.errors.items():
            raise BadFilter(field, causes[0])
        return dict.fromkeys(type(self).base_filters) | dict(self.form.cleaned_data)

    def with_metadata(self, rows: QuerySet[Any], name: str, pairs: list[str]) -> QuerySet[Any]:
        asked = self.form.cleaned_data
        has_rare_status = asked.get("status") and Status.RESPONDED not in asked["status"]
        return with_metadata(rows, pairs, leads=self.may_lead and not (has_rare_status or any(map(asked.get, _CHOOSY))))


def with_metadata(rows: QuerySet[Any], pairs: Sequence[str], *, leads: bool = True) -> QuerySet[Any]:
    """The rows are turns, or else each has a `turn`."""
    return rows.filter(has_metadata(pairs, via="" if rows.model is Turn else "turn__", leads=leads))


class EntryFilterSet(ScopeFilterSet):
    providerName = TextFilter(field_name="provider_name", label="Entries of this provider")
    interactionId = IdFilter(parse_interaction_id, method="of_interaction", label="Entries of this turn")
    enhanced = FlagFilter(label="Entries with, or without, EnhancedData")
    aspect = one_of(list(ASPECT_BITS), method="with_aspect", label="Entries that claim this influence")

    class Meta:
        model = ProviderEntry
        fields: list[str] = []

    def of_interaction(self, rows: QuerySet[ProviderEntry], name: str, wanted: UUID) -> QuerySet[ProviderEntry]:
        return entries_of_interaction(rows, wanted)

    def with_aspect(self, rows: QuerySet[ProviderEntry], name: str, aspect: str) -> QuerySet[ProviderEntry]:
        return rows.filter(has_aspect(aspect), enhanced=True)


class QueryFilterSet(ScopeFilterSet):
    """The filters of turns that the database can apply by itself."""

    q = TextFilter(
        method="search",
        label="Text in the question, thought, reply, tool calls or note; indexed from 3 letters",
    )
    words = WordsFilter(method="with_words", label='Words in the same texts as `q`, in any order; "a phrase"')
    interactionId = IdFilter(parse_interaction_id, field_name="interaction_id", label="Only this turn")
    entityId = IdFilter(field_name="entity_id", label="This user's turns")
    roomId = IdFilter(field_name="room_id", label="This room's turns")
    status = any_of(Status.values, method="with_status", label="Turns with any of these statuses")
    action = TextFilter(method="with_label", label="An action that was chosen or ran")
    providerName = TextFilter(method="with_provider", label="A provider that ran, or that a prompt has a section of")
    modelName = TextFilter(method="with_model", label="A model that was called")
    tag = TextFilter(method="with_label", label="A tag")
    rating = one_of(
        [*Rating.Value.values, "none", UNREVIEWED],
        method="with_rating",
        label="The operator's rating; a bad score counts as bad until there is one. `unreviewed` ignores scores",
    )
    flag = any_of([ANY, *FLAGS], method="with_flag", label="Turns with any of these flags")
    score = ScoreFilter(method="with_score", label="A score's NAME, or NAME=VALUE, NAME<NUMBER or NAME>NUMBER")
    pinned = FlagFilter(method="with_pin", label="Turns that are pinned as tests, or that are not")

    class Meta:
        model = Turn
        fields: list[str] = []

    def search(self, turns: Turns, name: str, text: str) -> Turns:
        return matching(turns, text)

    def with_words(self, turns: Turns, name: str, words: list[str]) -> Turns:
        return matching_words(turns, words)

    def with_status(self, turns: Turns, name: str, statuses: list[str]) -> Turns:
        stored = {*statuses, Status.RUNNING} if Status.TIMEOUT in statuses else set(statuses)
        if len(stored) > 1:
            turns = shortlisted(turns, Turn.objects.filter(agent__in=Agent.objects.all(), stored_status__in=stored))
        # The first condition follows from the second, but it is the one that an index can use.
        return turns.filter(Q(stored_status__in=stored), has_status(*statuses))

    def with_label(self, turns: Turns, name: str, value: str) -> Turns:
        return rare.with_label(turns, partial(has_label, name, value), kinds=[name], name=value)

    def with_model(self, turns: Turns, name: str, model: str) -> Turns:
        return self.with_label(turns, "model", model)

    def with_provider(self, turns: Turns, name: str, provider_name: str) -> Turns:
        return rare.with_provider(turns, provider_name)

    def with_rating(self, turns: Turns, name: str, rating: str) -> Turns:
        if rating == UNREVIEWED:
            return turns.filter(rating__isnull=True)
        if rating == "none":
            return turns.filter(~has_flag(Flag.BAD_SCORE.label), rating__isnull=True)
        rated = Turn.objects.filter(rating__value=rating)
        if rating == Rating.Value.GOOD:
            return shortlisted(turns, rated).filter(rating__value=rating)
        scored = Turn.objects.filter(has_rare_flag(Flag.BAD_SCORE.label))
        return shortlisted(turns, rated, scored).filter(is_bad())

    def with_pin(self, turns: Turns, name: str, is_pinned: bool) -> Turns:
        if not is_pinned:
            return turns.filter(pin=None)
        return shortlisted(turns, Turn.objects.filter(pin__isnull=False)).filter(pin__isnull=False)

    def with_flag(self, turns: Turns, name: str, labels: list[str]) -> Turns:
        return rare.with_flag(turns, labels)

    def with_score(self, turns: Turns, name: str, condition: str) -> Turns:
        scores = Score.objects.filter(agent__in=Agent.objects.all(), **score_lookups(condition))
        scored = Turn.objects.filter(pk__in=scores.values("turn"))
        return shortlisted(turns, scored).filter(Exists(scores.filter(turn=OuterRef("pk"))))


class TurnFilterSet(QueryFilterSet):
    """The filters of GET /turns, which the Turns page and every export share."""

    context = TextFilter(method="left_to_the_scan", label="Text in a prompt")
    drewOn = FlagFilter(method="left_to_the_scan", label="If true, the reply also drew on the text of `context`")
    actedOn = FlagFilter(method="left_to_the_scan", label="If true, a tool call drew on the text of `context`")

    @property
    def errors(self) -> Any:
        form = self.form
        for name in ("drewOn", "actedOn"):
            if form.is_valid() and form.cleaned_data.get(name) and not form.cleaned_data.get("context"):
                form.add_error(name, "needs a text in a prompt (context)")
        return form.errors

    def left_to_the_scan(self, turns: Turns, name: str, value: object) -> Turns:
        """Filters nothing, because the database cannot read prompts. Callers apply a `search.prompts.Scan`."""
        return turns
