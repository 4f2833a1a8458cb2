from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import OuterRef, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Coalesce, Concat
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from observatory_app.access.agent_limits import agents_of
from observatory_app.access.audit import Action
from observatory_app.access.keys import audit_key, key_to_show, make_key_to_show, revoke_keys, scopes_to_give
from observatory_app.admin.base import EditableAdmin
from observatory_app.admin.filters import Choices, agent_choices
from observatory_app.models import Agent, ApiKey, AuditRecord, Scope
from observatory_app.models.agents import SHOWN_NAME
from observatory_app.models.visibility import is_among, is_limited, may_see
from observatory_app.text.display import counted

_NEW_KEY = "observatory.new_key"


def _agents_to_serve() -> Choices:
    return agent_choices() if is_limited() else [("", "Every agent"), *agent_choices()]


class ApiKeyForm(forms.ModelForm):
    scopes_to_give: list[str]

    agent = forms.ChoiceField(required=False, choices=_agents_to_serve)
    scopes = forms.MultipleChoiceField(
        choices=Scope.choices, initial=[Scope.READ, Scope.WRITE], widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = ApiKey
        fields = ("name", "agent", "agent_uuid", "scopes")
        labels = {"agent_uuid": "Or an agent's id"}
        help_texts = {"agent_uuid": "For an agent that has not written yet, and so is not in the list."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.agent_uuid and Agent.known_as(self.instance.agent_uuid).pk:
            self.initial.update(agent=str(self.instance.agent_uuid), agent_uuid=None)
        if is_limited() and "agent_uuid" in self.fields:
            self.fields["agent_uuid"].label = self.fields["agent_uuid"].help_text = ""
            self.fields["agent_uuid"].widget = forms.HiddenInput()

    def clean_scopes(self) -> list[str]:
        scopes: list[str] = self.cleaned_data["scopes"]
        for scope in scopes:
            if scope not in (*self.scopes_to_give, *self.instance.scopes):
                raise forms.ValidationError(f"The scope {scope} allows more than your account may do.")
        return scopes

    def clean(self) -> None:
        super().clean()
        picked, typed = self.cleaned_data.get("agent"), self.cleaned_data.get("agent_uuid")
        if picked and typed and picked != str(typed):
            self.add_error("agent_uuid", "This is not the agent chosen above. Choose one or give an id, not both.")
        elif picked:
            self.cleaned_data["agent_uuid"] = UUID(picked)
        if not self.errors:
            self._check_reach(self.cleaned_data["agent_uuid"])

    def _check_reach(self, agent_id: UUID | None) -> None:
        maker = self.instance.made_by
        if not may_see(agent_id):
            self.add_error("agent", "Choose one of your agents.")
        elif maker and agent_id != self.instance.agent_uuid and not is_among(agent_id, agents_of(maker)):
            self.add_error("agent", f"{maker} made this key, and may not see that much. Make a new key.")


@admin.register(ApiKey)
class ApiKeyAdmin(EditableAdmin):
    form = ApiKeyForm
    change_form_template = "admin/key_form.html"
    list_display = ("name", "prefix", "serves", "scope_list", "made_by", "created_at", "is_active")
    search_fields = ("name", "prefix", "agent_name", "agent_uuid")
    actions = ("revoke",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiKey]:
        names = Agent.objects.filter(uuid=OuterRef("agent_uuid")).values(shown=SHOWN_NAME)
        # Only the audit log still has the name of an agent that was deleted.
        deletions = AuditRecord.objects.filter(action=Action.DELETE, agent_uuid=OuterRef("agent_uuid"))
        last_names = (
            deletions.exclude(agent_name="")
            .order_by("-pk")
            .values(label=Concat("agent_name", Value(" (deleted)"), output_field=TextField()))
        )
        name = Coalesce(Subquery(names), Subquery(last_names[:1]), output_field=TextField())
        return ApiKey.objects.annotate(agent_name=name)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change=change, **kwargs)
        # Django makes this class anew for each request.
        form.scopes_to_give = scopes_to_give(request)
        return form

    @admin.display(description="agent")
    def serves(self, key: Any) -> str:
        return str(key.agent_name or key.agent_uuid or "every agent")

    @admin.display(description="scopes")
    def scope_list(self, key: ApiKey) -> str:
        return ", ".join(key.scopes)

    @admin.display(description="active", boolean=True)
    def is_active(self, key: ApiKey) -> bool:
        return key.revoked_at is None

    @admin.action(description="Revoke the selected keys", permissions=["change"])
    def revoke(self, request: HttpRequest, keys: QuerySet[ApiKey]) -> None:
        revoked = revoke_keys(keys, actor=request.user.get_username())
        for key in revoked:
            self.log_change(request, key, "Revoked.")
        self.message_user(request, f"Revoked {counted(len(revoked), 'key')}. A revoked key stops working at once.")

    def get_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> Any:
        if obj and not self.has_change_permission(request, obj):
            return ("name", "serves", "scope_list", *self.get_readonly_fields(request, obj))
        return (*ApiKeyForm.Meta.fields, *self.get_readonly_fields(request, obj))

    def get_readonly_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> tuple[str, ...]:
        return ("prefix", "made_by", "created_at", "revoked_at") if obj else ()

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        if "_revoke" not in request.POST or not (key := self.get_object(request, object_id)):
            return super().change_view(request, object_id, *args, **kwargs)
        if not self.has_change_permission(request, key):
            raise PermissionDenied
        self.revoke(request, ApiKey.objects.filter(pk=key.pk))
        return redirect("admin:observatory_app_apikey_changelist")

    def save_model(self, request: HttpRequest, obj: ApiKey, form: Any, change: bool) -> None:
        if not change:
            request.META[_NEW_KEY] = make_key_to_show(request, obj)
        elif form.has_changed():
            old = self._described(request, obj)
            obj.save(update_fields=["name", "agent_uuid", "scopes"])
            new = self._described(request, obj)
            changes = {name: f"{old[name]} → {new[name]}" for name in new if old[name] != new[name]}
            audit_key(request.user.get_username(), Action.CHANGE_KEY, obj, changes)

    def _described(self, request: HttpRequest, key: ApiKey) -> dict[str, str]:
        """Describes the key as it is stored."""
        stored = self.get_queryset(request).get(pk=key.pk)
        scopes = ", ".join(scope for scope in Scope.values if scope in stored.scopes)
        return {"name": stored.name, "agent": self.serves(stored), "scopes": scopes}

    def delete_model(self, request: HttpRequest, obj: ApiKey) -> None:
        self.delete_queryset(request, ApiKey.objects.filter(pk=obj.pk))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[ApiKey]) -> None:
        revoke_keys(queryset, actor=request.user.get_username())
        queryset.delete()

    def response_add(self, request: HttpRequest, obj: ApiKey, post_url_continue: Any = None) -> HttpResponse:
        return redirect("admin:new-key", request.META[_NEW_KEY])

    def get_urls(self) -> list[URLPattern]:
        return [path("new/<slug:mark>/", self.admin_site.admin_view(self._show), name="new-key"), *super().get_urls()]

    def _show(self, request: HttpRequest, mark: str) -> HttpResponse:
        context = {"title": "New API key", "key": key_to_show(request, mark)}
        return TemplateResponse(request, "admin/new_key.html", self.admin_site.each_context(request) | context)
