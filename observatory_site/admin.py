"""The admin's pages about operators and their logins. They replace Django's and django-axes's own."""

from collections.abc import Callable
from functools import partial
from typing import Any

from axes.admin import AccessAttemptAdmin
from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.apps import apps
from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.contrib.auth.admin import GroupAdmin, UserAdmin
from django.contrib.auth.forms import AdminPasswordChangeForm
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from observatory_app.access.changes import change_on_record
from observatory_app.admin.base import AuditedAdmin, BaseAdmin
from observatory_site.sign_in.admin import WithSignInLink

_LAST_ADMINISTRATOR = (
    "Nothing was changed, because that would leave no administrator who can log in. "
    "First give another active operator staff and superuser status."
)

# The settings switch off the two logs, so their lists would always be empty.
admin.site.unregister([User, Group, AccessAttempt, AccessLog, AccessFailureLog])
apps.get_app_config("axes").verbose_name = "Failed logins"
# Everywhere else, a user is somebody who talks to an agent.
User._meta.verbose_name, User._meta.verbose_name_plural = "operator", "operators"


def _administrators() -> QuerySet[User]:
    able = User.objects.filter(is_active=True, is_staff=True, is_superuser=True)
    return able.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX)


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


@admin.register(User)
class OperatorAdmin(WithSignInLink, AuditedAdmin, UserAdmin):
    change_password_form = OperatorPasswordForm
    list_display = ("username", "email", "first_name", "last_name", "is_active", "is_staff", "is_superuser")

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return _keeping_an_administrator(request, partial(super().changeform_view, request, *args, **kwargs))

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return _keeping_an_administrator(request, partial(super().delete_view, request, *args, **kwargs))

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return _keeping_an_administrator(request, partial(super().changelist_view, request, extra_context))

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        if request.method != "POST" or not (operator := self.get_object(request, unquote(id))):
            return super().user_change_password(request, id, form_url)
        with change_on_record(request.user.get_username(), operator):
            return super().user_change_password(request, id, form_url)


@admin.register(Group)
class OperatorGroupAdmin(AuditedAdmin, GroupAdmin):
    pass


@admin.register(AccessAttempt)
class FailedLoginAdmin(BaseAdmin, AccessAttemptAdmin):
    def has_module_permission(self, request: HttpRequest) -> bool:
        """The admin's index offers this list only while there is a failed login to look at or to forgive."""
        return super().has_module_permission(request) and AccessAttempt.objects.exists()
