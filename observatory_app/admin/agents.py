from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from observatory_app.models import Agent, AuditRecord, Turn
from observatory_app.pruning import delete_agent, prune_after_batch
from observatory_app.templatetags.display import local_time


@admin.register(Agent)
class AgentAdmin(admin.ModelAdmin):
    list_display = (
        "__str__",
        "uuid",
        "is_demo",
        "contact",
        "entry_count",
        "entries_limit",
        "age_limit",
        "dropped_turns",
    )
    search_fields = ("name", "uuid")
    fields = (
        "uuid",
        "name",
        "is_demo",
        "contact",
        "entry_count",
        "dropped_turns",
        "max_entries",
        "max_age_days",
    )
    readonly_fields = fields[:-2]

    @admin.display(description="last contact", ordering="last_contact")
    def contact(self, agent: Agent) -> str:
        return local_time(agent.last_contact)

    @admin.display(description="entry limit")
    def entries_limit(self, agent: Agent) -> str:
        return f"{agent.entry_limit:,}" if agent.entry_limit else "none"

    @admin.display(description="age limit")
    def age_limit(self, agent: Agent) -> str:
        return f"{agent.age_limit_days:,} days" if agent.age_limit_days else "none"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Agent, form: Any, change: bool) -> None:
        # Saving the other fields would overwrite counters that a batch may be updating right now.
        obj.save(update_fields=["max_entries", "max_age_days"])

    def changeform_view(self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any) -> Any:
        response = super().changeform_view(request, object_id, *args, **kwargs)
        # Pruning in save_model would run inside its transaction, and so hold the lock through every step.
        if request.method == "POST" and object_id and (agent := self.get_object(request, object_id)):
            prune_after_batch(agent)
        return response

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Returns only counts for the confirmation page, because Django would load and list every row."""
        turns = Turn.objects.filter(agent__in=objs).count()
        return [str(agent) for agent in objs], {"agents": len(objs), "turns": turns}, set(), []

    def delete_model(self, request: HttpRequest, obj: Agent) -> None:
        details = {"agents": 1, "turns": delete_agent(obj)}
        AuditRecord.objects.create(
            actor=request.user.get_username(),
            action=AuditRecord.Action.CLEAR,
            agent_uuid=obj.uuid,
            details=details,
        )

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Agent]) -> None:
        for agent in queryset:
            self.delete_model(request, agent)
