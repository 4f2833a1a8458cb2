"""Reads the Turns page's filters from its address, for its list, its count and its exports alike."""

from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict

from observatory_app.explain.search.counts import TurnCount
from observatory_app.explain.search.fields import CommaSeparated, takes_several
from observatory_app.explain.search.filters import UNREVIEWED, TurnFilterSet
from observatory_app.explain.search.orders import in_order, is_read_in_order
from observatory_app.models import Agent, Status, Tally, Turn
from observatory_app.models.flags import ANY, FLAGS
from observatory_app.storage.periods import commonest_names, is_between
from observatory_app.text.ids import told_apart
from observatory_site.pages.common import forms
from observatory_site.pages.common.filters import flag_name
from observatory_site.pages.common.period import Period
from observatory_site.pages.common.views import Menu
from timeline_app.models import Activity

_MENU_LENGTH = 200


class TypedForm(forms.PageForm):
    """Takes each filter as it was typed, so that the page can show it again beside what is wrong with it."""

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        names = TurnFilterSet.base_filters.keys() - {"since", "until", "metadata"}
        self.fields = {name: forms.text() for name in sorted(names)}
        for name in names:
            if takes_several(TurnFilterSet.base_filters[name]):
                self.fields[name].widget = CommaSeparated()

    def clean(self) -> dict[str, Any]:
        typed = self.cleaned_data
        # The search box sends `q`, which here means words, although it is literal text in the API.
        typed["words"] = " ".join(filter(None, [typed.pop("q"), typed["words"]]))
        return typed


class TurnFilters:
    def __init__(self, request: HttpRequest, agent: Agent, period: Period) -> None:
        self.query, self._agent, self._period = request.GET, agent, period
        self.typed = TypedForm.asked(request)
        self._asked: dict[str, Any] = self.typed | {
            "context": _unquoted(self.typed["context"].strip()),
            "metadata": period.metadata,
        }
        self._filterset = self._applied(self._asked)

    @property
    def problems(self) -> list[str]:
        errors = self._filterset.errors.items()
        problems = [f"{'The search' if name == 'words' else name} {causes[0]}" for name, causes in errors]
        return [self._period.error, *problems] if self._period.error else problems

    @cached_property
    def in_use(self) -> dict[str, Any]:
        """The parsed value of each filter that is valid and not empty, by its name in the API."""
        self._filterset.is_valid()
        parsed = self._filterset.form.cleaned_data.items()
        # Of the flags, only `pinned` leaves turns out when it is false.
        return {
            name: value for name, value in parsed if value or (name, value) == ("pinned", False)
        } | self._period.bounds

    @property
    def matches(self) -> QuerySet[Turn]:
        return self._in_period(self._filterset.qs)

    @property
    def matches_without_words(self) -> QuerySet[Turn]:
        return self._in_period(self._applied(self._asked | {"words": ""}).qs)

    def in_order(self, order: str, count: TurnCount) -> tuple[QuerySet[Turn], tuple[str, ...]]:
        filterset = self._filterset
        if "metadata" in self.in_use and is_read_in_order(order, count):
            filterset = self._applied(self._asked)
            filterset.may_lead = False
        return in_order(filterset.qs, order, since=self._period.since, until=self._period.until, count=count)

    def statuses(self) -> list[tuple[str, bool]]:
        return [(status, status in self.in_use.get("status", ())) for status in Status.values]

    def query_without(self, *names: str) -> QueryDict:
        """Returns the address's query without these parameters, and without its place in the list."""
        query = self.query.copy()
        for name in (*names, "cursor", "after"):
            query.pop(name, None)
        return query

    def menus(self) -> dict[str, Menu]:
        agent = self._agent
        labels_by_parameter = {
            "rating": {
                "good": "good",
                "bad": "bad, or a thumb down",
                "none": "neither",
                UNREVIEWED: "no operator's rating",
            },
            "pinned": {"true": "pinned", "false": "not pinned"},
            "flag": {ANY: "any flag"} | {label: flag_name(label) for label in FLAGS},
            "entityId": self._names(Activity.Kind.USER, self._asked["entityId"]),
            "roomId": self._names(Activity.Kind.ROOM, self._asked["roomId"]),
            "action": {name: name for name in commonest_names(Tally.Kind.ACTION, _MENU_LENGTH, agent)},
            "providerName": {name: name for name in commonest_names(Tally.Kind.PROVIDER, _MENU_LENGTH, agent)},
        }
        for parameter, labels in labels_by_parameter.items():
            # A menu lists only the commonest values, but it must still show the one that the address asks for.
            if chosen := self._asked[parameter]:
                labels.setdefault(chosen, chosen)
        return {name: Menu.of(name, self._asked[name], labels) for name, labels in labels_by_parameter.items()}

    def _in_period(self, turns: QuerySet[Turn]) -> QuerySet[Turn]:
        return turns.filter(is_between(self._period.since, self._period.until))

    def _applied(self, asked: dict[str, Any]) -> TurnFilterSet:
        return TurnFilterSet(asked, self._agent.turn_set.all())

    def _names(self, kind: str, chosen: str) -> dict[str, str]:
        known = Activity.objects.filter(agent=self._agent, kind=kind).values_list("key", "name")
        latest = known.order_by("-last_seen")[:_MENU_LENGTH]
        return dict(told_apart(dict([*latest, *(known.filter(key=chosen) if chosen else ())])))


def _unquoted(text: str) -> str:
    """A search of prompts is always for a phrase, so quotes around all of it are not part of it."""
    return text[1:-1] if len(text) > 2 and text[0] in '"“' and text[-1] in '"”' else text
