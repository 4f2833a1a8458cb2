"""Admin filters whose choices come from running totals, not from a scan of the table."""

from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from observatory_app.admin.base import refuse_filter
from observatory_app.explain.search import rare
from observatory_app.explain.search.fields import parse_choices
from observatory_app.models import ASPECT_BITS, Agent, Rating, Status, Tally, Turn
from observatory_app.models.entries import has_aspect
from observatory_app.models.flags import ANY, FLAGS, is_bad
from observatory_app.models.turns import has_label, has_provider, has_status
from observatory_app.models.visibility import visible_agents
from observatory_app.storage.periods import commonest_names
from observatory_app.text import times
from observatory_app.text.cutting import clip
from observatory_app.text.ids import id_or_none, parse_id, told_apart

Choices = list[tuple[str, str]]
_MOST_CHOICES = 100


def path_to_turn(rows: QuerySet[Any]) -> str:
    return "" if rows.model is Turn else "turn__"


def agent_choices() -> Choices:
    return told_apart({str(agent.uuid): agent.shown_name for agent in Agent.objects.all()})


def chosen_agent(request: HttpRequest) -> Agent | None:
    agent_id = id_or_none(request.GET.get(AgentFilter.parameter_name))
    return Agent.known_as(agent_id) if agent_id else None


class ChoiceFilter(admin.SimpleListFilter):
    def names(self, agent: Agent | None) -> list[str]:
        raise NotImplementedError

    def condition(self, value: str, via: str) -> Q:
        raise NotImplementedError

    def narrowed(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        return rows.filter(self.condition(value, path_to_turn(rows)))

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        # A filter that is in force must be seen, even if its value is not among the commonest.
        names = [*self.names(chosen_agent(request)), *filter(None, [self.value()])]
        return [(name, name) for name in dict.fromkeys(names)]

    def has_output(self) -> bool:
        # Django skips a filter that has no choices, and would then list, and export, everything.
        return super().has_output() or bool(self.value())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        value = self.value()
        try:
            return self.narrowed(queryset, value) if value else queryset
        except ValueError as error:
            return refuse_filter(request, queryset, f"The filter {self.parameter_name} {error}.")


class AgentFilter(ChoiceFilter):
    title, parameter_name = "agent", "agent"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        return agent_choices()

    def condition(self, value: str, via: str) -> Q:
        return Q(agent=Agent.known_as(parse_id(value)))

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        """Naming an operator's only agent changes no row of the list, but lets it be read from that agent's index."""
        rows, visible = super().queryset(request, queryset), list(visible_agents() or ())
        return rows.filter(agent=visible[0]) if len(visible) == 1 else rows


class StatusFilter(ChoiceFilter):
    """A click on a status adds it to the chosen ones, or takes it out."""

    title, parameter_name = "status", "status"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        return [(status, status) for status in Status.values]

    def choices(self, changelist: Any) -> Iterator[Any]:
        chosen = set((self.value() or "").split(",")) & set(Status.values)
        for label, statuses in [("All", set()), *((status, chosen ^ {status}) for status in Status.values)]:
            yield {
                "display": label,
                "selected": label in (chosen or {"All"}),
                "query_string": changelist.get_query_string({"status": ",".join(sorted(statuses)) or None}),
            }

    def condition(self, value: str, via: str) -> Q:
        return has_status(*parse_choices(value, Status.values), via=via)


class LabelFilter(ChoiceFilter):
    """For lists with one row a turn. The tallies of these kinds count the turns that meet its condition."""

    kinds: list[str]

    def narrowed(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        def has_it(via: str = "") -> Q:
            return self.condition(value, via)

        return rare.with_label(rows, has_it, kinds=self.kinds, name=value, via=path_to_turn(rows))


class ActionFilter(ChoiceFilter):
    title, parameter_name = "action", "action_name"

    def names(self, agent: Agent | None) -> list[str]:
        return commonest_names(Tally.Kind.ACTION, _MOST_CHOICES, agent)

    def condition(self, value: str, via: str) -> Q:
        return has_label("action", value, via=via)


class TurnActionFilter(LabelFilter, ActionFilter):
    kinds = [Tally.Kind.ACTION]


class ProviderFilter(ChoiceFilter):
    title, parameter_name = "provider", "provider"

    def names(self, agent: Agent | None) -> list[str]:
        return commonest_names(Tally.Kind.PROVIDER, _MOST_CHOICES, agent)

    def condition(self, value: str, via: str) -> Q:
        return Q(provider_name=value)


class TurnProviderFilter(LabelFilter, ProviderFilter):
    title, kinds = "provider (requested or run)", [Tally.Kind.PROVIDER, Tally.Kind.ASKED]

    def condition(self, value: str, via: str) -> Q:
        return has_provider(value, via=via) | has_label("asked", value, via=via)


class AspectFilter(ChoiceFilter):
    title, parameter_name = "aspect", "aspect"

    def names(self, agent: Agent | None) -> list[str]:
        return list(ASPECT_BITS)

    def condition(self, value: str, via: str) -> Q:
        return Q(*map(has_aspect, parse_choices(value, list(ASPECT_BITS))), enhanced=True)


class RatingFilter(ChoiceFilter):
    title, parameter_name = "rating", "rating"

    def names(self, agent: Agent | None) -> list[str]:
        return Rating.Value.values

    def condition(self, value: str, via: str) -> Q:
        chosen = parse_choices(value, Rating.Value.values)
        rated = Q(**{f"{via}rating__value__in": chosen})
        return rated | is_bad(via) if Rating.Value.BAD in chosen else rated


class PinFilter(ChoiceFilter):
    title, parameter_name = "pinned", "pinned"

    def names(self, agent: Agent | None) -> list[str]:
        return ["true", "false"]

    def condition(self, value: str, via: str) -> Q:
        chosen = parse_choices(value, self.names(None))
        return Q(*(Q(**{f"{via}pin__isnull": each == "false"}) for each in chosen), _connector=Q.OR)


class FlagFilter(ChoiceFilter):
    title, parameter_name = "flag", "flag"

    def names(self, agent: Agent | None) -> list[str]:
        return [ANY, *FLAGS]

    def narrowed(self, rows: QuerySet[Any], value: str) -> QuerySet[Any]:
        return rare.with_flag(rows, parse_choices(value, [ANY, *FLAGS]), via=path_to_turn(rows))


class DateRangeFilter(admin.ListFilter):
    """Filters by whole days, with both ends included. The address names their zone, so that it can be shared."""

    title = "date"
    template = "admin/date_range_filter.html"

    def __init__(self, request: HttpRequest, params: Any, model: Any, model_admin: Any) -> None:
        super().__init__(request, params, model, model_admin)
        self.asked = {name: params.pop(name, [""])[-1] for name in self.expected_parameters()}
        self.zone = times.zone_named(self.asked["zone"] or timezone.get_current_timezone_name())

    def has_output(self) -> bool:
        return True

    def expected_parameters(self) -> list[Any]:
        return ["from", "to", "zone"]

    def choices(self, changelist: Any) -> Iterator[Any]:
        others = [(name, value) for name, value in changelist.params.items() if name not in self.asked]
        yield {**self.asked, "zone": self.zone or timezone.get_current_timezone(), "others": others}

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        try:
            first, last = self._moment("from", time.min), self._moment("to", time.max.replace(fold=1))
            if first is not None and last is not None and first > last:
                raise ValueError("From must not be after To.")
        except ValueError as error:
            return refuse_filter(request, queryset, str(error))
        bounds = {"timestamp__gte": first, "timestamp__lte": last}
        return queryset.filter(**{lookup: moment for lookup, moment in bounds.items() if moment is not None})

    def _moment(self, name: str, time_of_day: time) -> int | None:
        if not self.asked[name]:
            return None
        if self.zone is None:
            raise ValueError(f"There is no time zone “{clip(self.asked['zone'], 60)}”.")
        try:
            day = date.fromisoformat(self.asked[name])
        except ValueError:
            raise ValueError(
                f"{name.title()} must be a date up to the year 9999, not “{clip(self.asked[name], 60)}”."
            ) from None
        return times.from_datetime(datetime.combine(day, time_of_day, self.zone))
