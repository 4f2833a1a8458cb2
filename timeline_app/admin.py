"""The admin's list of timeline entries. It also adds the filter and search by user to the other lists."""

from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from observatory_app.admin.entries import ProviderEntryAdmin
from observatory_app.admin.filters import ChoiceFilter, Choices
from observatory_app.admin.turns import ConversationAdmin, TurnAdmin
from observatory_app.ids import parse_id
from observatory_app.models import Agent, ProviderEntry, Turn
from observatory_app.text.folding import fold
from timeline_app.models import Activity, TimelineEntry

admin.site.unregister([Turn, ProviderEntry])


class UserFilter(ChoiceFilter):
    title, parameter_name = "user", "user"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        """Offers only the latest users, since the search box finds any other by name or id."""
        users = Activity.objects.filter(agent__in=Agent.objects.all(), kind=Activity.Kind.USER).order_by("-last_seen")
        names = dict(users.values_list("key", "name")[:20])
        return sorted(((key, name or key) for key, name in names.items()), key=lambda choice: choice[1])

    def condition(self, value: str, via: str) -> Q:
        return Q(**{f"{via}agent__in": Agent.objects.all(), f"{via}entity_id": parse_id(value)})


class ListByUser(ConversationAdmin):
    list_filter = (*ConversationAdmin.list_filter, UserFilter)
    search_help_text = "Words from a question, thought or reply; a user's name; or the id of a turn, user or room."

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], search_term: str) -> tuple[Any, bool]:
        found, _ = super().get_search_results(request, queryset, search_term)
        name, agents = fold(search_term.strip()), Agent.objects.all()
        users = Activity.objects.filter(agent__in=agents, kind=Activity.Kind.USER, folded_name__contains=name)
        if name and (keys := list(users.values_list("key", flat=True)[:100])):
            found |= queryset.filter(agent__in=agents, entity_id__in=keys)
        return found, False


@admin.register(Turn)
class TurnAdminByUser(ListByUser, TurnAdmin):
    pass


@admin.register(ProviderEntry)
class ProviderEntryAdminByUser(ProviderEntryAdmin):
    list_filter = (*ProviderEntryAdmin.list_filter, UserFilter)


@admin.register(TimelineEntry)
class TimelineEntryAdmin(ListByUser):
    list_display = (
        "time",
        "agent",
        "user",
        "status",
        "question",
        "thinking",
        "reply",
        "action_names",
        "explained",
    )
    fields = readonly_fields = (
        "time",
        "agent",
        "user",
        "status",
        "entity_id",
        "room_id",
        "explained",
        "conversation",
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[TimelineEntry]:
        return TimelineEntry.objects.prefetch_related("agent", "turn__agent")
