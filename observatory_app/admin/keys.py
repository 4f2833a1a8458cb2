from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone

from observatory_app.models import ApiKey, Scope


class ApiKeyForm(forms.ModelForm):
    scopes = forms.MultipleChoiceField(
        choices=Scope.choices, initial=[Scope.READ, Scope.WRITE], widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = ApiKey
        fields = ("name", "agent_uuid", "scopes")


@admin.register(ApiKey)
class ApiKeyAdmin(admin.ModelAdmin):
    form = ApiKeyForm
    list_display = ("name", "prefix", "serves", "scope_list", "created_at", "is_active")
    search_fields = ("name", "prefix")
    actions = ("revoke",)

    @admin.display(description="agent")
    def serves(self, key: ApiKey) -> str:
        return str(key.agent_uuid or "every agent")

    @admin.display(description="scopes")
    def scope_list(self, key: ApiKey) -> str:
        return ", ".join(key.scopes)

    @admin.display(description="active", boolean=True)
    def is_active(self, key: ApiKey) -> bool:
        return key.revoked_at is None

    @admin.action(description="Revoke the selected keys", permissions=["change"])
    def revoke(self, request: HttpRequest, keys: QuerySet[ApiKey]) -> None:
        active = list(keys.filter(revoked_at=None))
        keys.filter(revoked_at=None).update(revoked_at=timezone.now())
        for key in active:
            self.log_change(request, key, "Revoked.")
        self.message_user(request, f"Revoked {len(active)}. They stop working at once.")

    def get_readonly_fields(self, request: HttpRequest, obj: ApiKey | None = None) -> tuple[str, ...]:
        return ("prefix", "created_at", "revoked_at") if obj else ()

    def save_model(self, request: HttpRequest, obj: ApiKey, form: Any, change: bool) -> None:
        if change:
            obj.save(update_fields=["name", "agent_uuid", "scopes"])
        else:
            request.META["observatory.new_key"] = obj.generate()
            obj.save()

    def response_add(self, request: HttpRequest, obj: ApiKey, post_url_continue: Any = None) -> HttpResponse:
        """Shows the new key in this one response, because a message would store it in a cookie or the session."""
        context = {"title": f"New API key: {obj.name}", "key": request.META["observatory.new_key"]}
        return TemplateResponse(request, "admin/new_key.html", self.admin_site.each_context(request) | context)
