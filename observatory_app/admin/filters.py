"""Admin filters whose choices come from running totals, not from a scan of the table."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from observatory_app import times
from observatory_app.analysis.periods import commonest_names
from observatory_app.ids import parse_id
from observatory_app.models import ASPECT_BITS, Agent, Rating, Status, Tally, Turn
from observatory_app.models.entries import has_aspect
from observatory_app.models.turns import has_label, has_status

Choices = list[tuple[str, str]]
_MOST_CHOICES = 100


def path_to_turn(rows: QuerySet[Any]) -> str:
    return "" if rows.model is Turn else "turn__"


class ChoiceFilter(admin.SimpleListFilter):
    def names(self) -> list[str]:
        raise NotImplementedError

    def condition(self, value: str, via: str) -> Q:
        raise NotImplementedError

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        return [(name, name) for name in self.names()]

    def has_output(self) -> bool:
        # Django skips a filter that has no choices, and would then list, and export, everything.
        return super().has_output() or bool(self.value())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        value = self.value()
        try:
            return queryset.filter(self.condition(value, path_to_turn(queryset))) if value else queryset
        except (ValueError, KeyError) as error:
            raise IncorrectLookupParameters(error) from None


class AgentFilter(ChoiceFilter):
    title, parameter_name = "agent", "agent"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        return [(str(agent.uuid), str(agent)) for agent in Agent.objects.all()]

    def condition(self, value: str, via: str) -> Q:
        return Q(agent=Agent.known_as(parse_id(value)))


class StatusFilter(ChoiceFilter):
    title, parameter_name = "status", "status"

    def names(self) -> list[str]:
        return Status.values

    def condition(self, value: str, via: str) -> Q:
        return has_status(value, via=via)


class ActionFilter(ChoiceFilter):
    title, parameter_name = "action", "action_name"

    def names(self) -> list[str]:
        return commonest_names(Tally.Kind.ACTION, _MOST_CHOICES)

    def condition(self, value: str, via: str) -> Q:
        return has_label("action", value, via=via)


class ProviderFilter(ChoiceFilter):
    title, parameter_name = "provider", "provider"

    def names(self) -> list[str]:
        return commonest_names(Tally.Kind.PROVIDER, _MOST_CHOICES)

    def condition(self, value: str, via: str) -> Q:
        return Q(provider_name=value)


class TurnProviderFilter(ProviderFilter):
    title = "provider (requested or run)"

    def condition(self, value: str, via: str) -> Q:
        return has_label("ran", value, via=via) | has_label("asked", value, via=via)


class AspectFilter(ChoiceFilter):
    title, parameter_name = "aspect", "aspect"

    def names(self) -> list[str]:
        return list(ASPECT_BITS)

    def condition(self, value: str, via: str) -> Q:
        return has_aspect(value) & Q(enhanced=True)


class RatingFilter(ChoiceFilter):
    title, parameter_name = "rating", "rating"

    def names(self) -> list[str]:
        return Rating.Value.values

    def condition(self, value: str, via: str) -> Q:
        return Q(**{f"{via}rating__value": value})


class DateRangeFilter(admin.ListFilter):
    """Filters by whole days in the viewer's time zone, with both ends included."""

    title = "date"
    template = "admin/date_range_filter.html"

    def __init__(self, request: HttpRequest, params: Any, model: Any, model_admin: Any) -> None:
        super().__init__(request, params, model, model_admin)
        self.days = {name: params.pop(name, [""])[-1] for name in self.expected_parameters()}

    def has_output(self) -> bool:
        return True

    def expected_parameters(self) -> list[Any]:
        return ["from", "to"]

    def choices(self, changelist: Any) -> Iterator[Any]:
        others = [(name, value) for name, value in changelist.params.items() if name not in self.days]
        yield {**self.days, "others": others}

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        for name, lookup, days_later in (("from", "timestamp__gte", 0), ("to", "timestamp__lt", 1)):
            if self.days[name]:
                try:
                    day = date.fromisoformat(self.days[name]) + timedelta(days=days_later)
                except (ValueError, OverflowError) as error:
                    raise IncorrectLookupParameters(error) from None
                midnight = datetime.combine(day, time.min, timezone.get_current_timezone())
                queryset = queryset.filter(**{lookup: times.from_datetime(midnight)})
        return queryset
