"""The admin's pages about operators and their logins. They replace Django's and django-axes's own."""

from collections.abc import Callable
from functools import partial
from typing import Any

from axes.admin import AccessAttemptAdmin
from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django import forms
from django.apps import apps
from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.forms import AdminPasswordChangeForm, AdminUserCreationForm, UserChangeForm
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from observatory_app.access.agent_limits import (
    agents_of,
    describe_limit,
    own_limit,
    revoke_keys_beyond_limits,
    set_limit,
    unlimited,
)
from observatory_app.access.changes import change_on_record
from observatory_app.access.keys import leave_only_writing
from observatory_app.admin.base import AuditedAdmin, BaseAdmin
from observatory_app.admin.filters import agent_choices
from observatory_app.models import Agent, ApiKey
from observatory_site.sign_in.admin import WithSignInLink

_LAST_ADMINISTRATOR = (
    "Nothing was changed, because that would leave no administrator who can log in. "
    "First give another active operator staff and superuser status, and no limit to agents."
)
_STILL_LIMITED = (
    "“{}” left a limited group, and so stays limited. To let them see every agent, untick “Limited to some agents”."
)

# The settings switch off the two logs, so their lists would always be empty.
admin.site.unregister([User, Group, AccessAttempt, AccessLog, AccessFailureLog])
apps.get_app_config("axes").verbose_name = "Failed logins"
# Everywhere else, a user is somebody who talks to an agent.
User._meta.verbose_name, User._meta.verbose_name_plural = "operator", "operators"


def _administrators() -> QuerySet[User]:
    able = User.objects.filter(is_active=True, is_staff=True, is_superuser=True)
    return unlimited(able).exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)


def _keeping_an_administrator(request: HttpRequest, view: Callable[[], HttpResponse]) -> HttpResponse:
    """Undoes what the view did if it leaves no administrator, which covers every way of editing or deleting one."""
    if request.method != "POST":
        return view()
    with transaction.atomic():
        # The lock keeps two administrators from removing each other at the same moment.
        before = list(_administrators().select_for_update().order_by("pk"))
        response = view()
        if not before or _administrators().exists():
            return response
        transaction.set_rollback(True)
    # Reading the messages discards the view's report of success.
    list(messages.get_messages(request))
    messages.error(request, _LAST_ADMINISTRATOR)
    return redirect(request.get_full_path())


class OperatorPasswordForm(AdminPasswordChangeForm):
    def clean(self) -> Any:
        cleaned = super().clean()
        if self.data.get("usable_password") == "false" and list(_administrators()) == [self.user]:
            self.add_error("usable_password", _LAST_ADMINISTRATOR)
        return cleaned


class LimitForm(forms.ModelForm):
    limited = forms.BooleanField(
        label="Limited to some agents",
        required=False,
        help_text="An operator's own agents and those of their limited groups add up. Without any limit they see all.",
    )
    agents = forms.MultipleChoiceField(choices=agent_choices, required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        agents = own_limit(self.instance)
        self.initial.update(limited=agents is not None, agents=[str(agent.uuid) for agent in agents or ()])

    def clean_agents(self) -> list[str]:
        chosen: list[str] = self.cleaned_data["agents"]
        if chosen and not self.cleaned_data["limited"]:
            raise forms.ValidationError("Tick “Limited to some agents”, or choose none.")
        return chosen


class OperatorForm(LimitForm, UserChangeForm):
    pass


class NewOperatorForm(LimitForm, AdminUserCreationForm):
    pass


class LimitedAdmin(AuditedAdmin):
    """For operators and groups, whose changes decide who sees which agents and who can administer."""

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        editable = ("limited", "agents") if obj is None or self.has_change_permission(request, obj) else ()
        first, *others = super().get_fieldsets(request, obj)
        return [first, ("Agents", {"fields": (*editable, *(["sees"] if obj else []))}), *others]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return (*super().get_readonly_fields(request, obj), "sees")

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        chosen = Agent.objects.filter(uuid__in=form.cleaned_data["agents"])
        set_limit(obj, chosen if form.cleaned_data["limited"] else None)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if not form.cleaned_data["limited"] and own_limit(form.instance) is not None:
            messages.warning(request, _STILL_LIMITED.format(form.instance))
        self._revoke_keys(request)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        super().delete_model(request, obj)
        self._revoke_keys(request)

    def _revoke_keys(self, request: HttpRequest) -> None:
        for key in revoke_keys_beyond_limits(request.user.get_username()):
            messages.warning(request, f"Revoked the key {key}, which reaches further than {key.made_by} now does.")

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return _keeping_an_administrator(request, partial(super().changeform_view, request, *args, **kwargs))

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return _keeping_an_administrator(request, partial(super().delete_view, request, *args, **kwargs))

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return _keeping_an_administrator(request, partial(super().changelist_view, request, extra_context))


def _narrow_keys(request: HttpRequest, operator: User) -> None:
    """The operator may have kept a copy. Writing stays, because an agent that records with one would lose its turns."""
    live = ApiKey.objects.filter(made_by=operator, revoked_at=None)
    keys = list(live)
    writing = leave_only_writing(live, actor=request.user.get_username())
    for key in keys:
        outcome = "still works, now only to write. Replace it under API keys" if key in writing else "is revoked"
        messages.warning(request, f"The key {key}, which {operator} made, {outcome}.")


@admin.register(User)
class OperatorAdmin(WithSignInLink, LimitedAdmin, UserAdmin):
    form, add_form, change_password_form = OperatorForm, NewOperatorForm, OperatorPasswordForm
    list_display = ("username", "email", "first_name", "last_name", "is_active", "is_staff", "is_superuser", "sees")

    def sees(self, operator: User) -> str:
        visible = agents_of(operator)
        return "every agent" if visible is None else describe_limit(Agent.objects.filter(pk__in=list(visible)))

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if "is_active" in form.changed_data and not obj.is_active:
            _narrow_keys(request, obj)

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        _narrow_keys(request, obj)
        super().delete_model(request, obj)

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        if request.method != "POST" or not (operator := self.get_object(request, unquote(id))):
            return super().user_change_password(request, id, form_url)
        with change_on_record(request.user.get_username(), operator):
            return super().user_change_password(request, id, form_url)


@admin.register(Group)
class OperatorGroupAdmin(LimitedAdmin, GroupAdmin):
    form = LimitForm
    fields = ("name", "permissions")
    list_display = ("name", "sees")

    @admin.display(description="agent limit")
    def sees(self, group: Group) -> str:
        agents = own_limit(group)
        return "none" if agents is None else describe_limit(agents)


@admin.register(AccessAttempt)
class FailedLoginAdmin(BaseAdmin, AccessAttemptAdmin):
    def has_module_permission(self, request: HttpRequest) -> bool:
        """The admin's index offers this list only while there is a failed login to look at or to forgive."""
        return super().has_module_permission(request) and AccessAttempt.objects.exists()
