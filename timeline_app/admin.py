"""The admin's list of timeline entries. It also adds the filter and search by user to the other lists."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from observatory_app.admin.entries import ProviderEntryAdmin
from observatory_app.admin.filters import ChoiceFilter, Choices, chosen_agent
from observatory_app.admin.turns import ConversationAdmin, TurnAdmin
from observatory_app.models import Agent, ProviderEntry, Turn
from observatory_app.text.ids import told_apart, typed_id
from timeline_app.models import Activity, TimelineEntry, has_name

admin.site.unregister([Turn, ProviderEntry])


_LATEST_USERS = 20
_NAMED_USERS = 100


def _users(request: HttpRequest) -> QuerySet[Activity]:
    agent = chosen_agent(request)
    return Activity.objects.filter(agent__in=[agent] if agent else Agent.objects.all(), kind=Activity.Kind.USER)


class UserFilter(ChoiceFilter):
    title, parameter_name = "user", "user"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Choices:
        """Offers only the chosen agent's latest users, since the search box finds any other by name or id."""
        known = _users(request).values_list("key", "name")
        latest = list(known.order_by("-last_seen")[: _LATEST_USERS + 1])
        if len(latest) > _LATEST_USERS:
            self.title = f"user (the latest {_LATEST_USERS}; search for any other)"
        chosen = [(key, ""), *known.filter(key=key)] if (key := self.value()) else []
        return told_apart(dict([*latest[:_LATEST_USERS], *chosen]))

    def condition(self, value: str, via: str) -> Q:
        return Q(**{f"{via}agent__in": Agent.objects.all(), f"{via}entity_id": typed_id(value)})


def _of_users_named(request: HttpRequest, rows: QuerySet[Any], words: list[str]) -> QuerySet[Any]:
    named = _users(request).filter(has_name(words)).order_by("-last_seen").values_list("key", flat=True)
    keys = list(named[: _NAMED_USERS + 1])
    if len(keys) > _NAMED_USERS:
        messages.warning(request, f"Many users have such a name. Only the latest {_NAMED_USERS} were searched for.")
    via = "turn__" if rows.model is ProviderEntry else ""
    theirs = {f"{via}agent__in": Agent.objects.all(), f"{via}entity_id__in": keys[:_NAMED_USERS]}
    return rows.filter(**theirs) if keys else rows.none()


class ListByUser(ConversationAdmin):
    list_filter = (*ConversationAdmin.list_filter, UserFilter)
    search_help_text = (
        "Words from a question, thought, reply, tool call or note; a user's name; or a turn's, user's or room's id."
    )

    def search(self, request: HttpRequest, rows: QuerySet[Any], words: list[str]) -> QuerySet[Any]:
        return super().search(request, rows, words) | _of_users_named(request, rows, words)


@admin.register(Turn)
class TurnAdminByUser(ListByUser, TurnAdmin):
    pass


@admin.register(ProviderEntry)
class ProviderEntryAdminByUser(ProviderEntryAdmin):
    list_filter = (*ProviderEntryAdmin.list_filter, UserFilter)
    search_help_text = "A provider's name; words from its text or enhancement; a user's name; or the id of a turn."

    def search(self, request: HttpRequest, rows: QuerySet[Any], words: list[str]) -> QuerySet[Any]:
        return super().search(request, rows, words) | _of_users_named(request, rows, words)


@admin.register(TimelineEntry)
class TimelineEntryAdmin(ListByUser):
    list_display = (
        "time",
        "agent_name",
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
