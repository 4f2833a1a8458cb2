"""What all our lists and forms in the admin have in common."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.models import LogEntry
from django.contrib.admin.options import IncorrectLookupParameters, get_content_type_for_model
from django.contrib.admin.views.main import SEARCH_VAR, ChangeList
from django.core.exceptions import BadRequest
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.text import get_text_list

from observatory_app.access.changes import audit_change, change_on_record, snapshot
from observatory_app.models.visibility import OfAgent, is_limited
from observatory_app.text.words import missing_words, parse_words

_PROBLEM = "observatory.filter_problem"
_BEFORE = "observatory.row_before"


def refuse_filter(request: HttpRequest, rows: QuerySet[Any], problem: str) -> QuerySet[Any]:
    """Empties the list, which then says what is wrong. Its other filters stay as they are."""
    request.META.setdefault(_PROBLEM, problem)
    return rows.none()


def filter_problem(request: HttpRequest) -> str | None:
    return request.META.get(_PROBLEM)


def search_text(request: HttpRequest) -> str:
    """The search box as it was typed. Its words are folded, which would make a sender's own id another one."""
    return request.GET.get(SEARCH_VAR, "").strip()


class BaseAdmin(admin.ModelAdmin):
    """A table that is of no one agent, such as operators or prices, is closed to an operator who is limited."""

    def _is_open(self) -> bool:
        return issubclass(self.model, OfAgent) or not is_limited()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows = super().get_queryset(request)
        return rows if self._is_open() else rows.none()

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._is_open() and super().has_view_permission(request, obj)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self._is_open() and super().has_add_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._is_open() and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self._is_open() and super().has_delete_permission(request, obj)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        response = super().changelist_view(request, extra_context)
        if problem := filter_problem(request):
            messages.error(request, problem)
        return response

    def get_changelist_instance(self, request: HttpRequest) -> ChangeList:
        try:
            return super().get_changelist_instance(request)
        except IncorrectLookupParameters as error:
            # Django would drop every filter without a word, and list everything.
            cause = f"A filter in this address is not valid: {error}" if error.args else "This list has no such page."
            raise BadRequest(cause) from None

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Any], search_term: str) -> tuple[Any, bool]:
        try:
            words = parse_words(search_term)
        except ValueError as error:
            return refuse_filter(request, queryset, f"The search {error}."), False
        return self.search(request, queryset, words) if words else queryset, False

    def search(self, request: HttpRequest, rows: QuerySet[Any], words: list[str]) -> QuerySet[Any]:
        """Reads every row, because neither database can ignore accents by itself. Large lists override this."""
        texts = rows.values_list("pk", *self.search_fields).iterator()
        return rows.filter(
            pk__in=[pk for pk, *fields in texts if not missing_words(words, map(str, filter(None, fields)))]
        )


class ReadOnlyAdmin(BaseAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class EditableAdmin(BaseAdmin):
    """Its form says so, instead of saving, if someone has changed the row since the form was opened."""

    change_form_template = "admin/editable_form.html"

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        latest = _changes(context["original"]).last()
        return super().render_change_form(request, context | {"seen": latest.pk if latest else 0}, *args, **kwargs)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, change=change, **kwargs)
        unseen = _unseen_changes(obj, request.POST["seen"]) if "seen" in request.POST else []
        if not unseen:
            return form
        # Saving again undoes all of these, so naming only the latest could hide that an operator was deactivated.
        who = get_text_list(list(dict.fromkeys(str(change.user) for change in unseen)), "and")
        what = " ".join(dict.fromkeys(change.get_change_message() for change in unseen))
        problem = (
            f"Not saved: {who} changed this after you opened it. {what} "
            "Open it again to see that, or save again to replace it."
        )

        class OutdatedForm(form):
            def clean(self) -> None:
                raise forms.ValidationError(problem)

        return OutdatedForm


class AuditedAdmin(EditableAdmin):
    """Whatever is added, changed or deleted here goes into the audit log."""

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        request.META[_BEFORE] = snapshot(obj)
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """A row's groups and permissions are saved only here, in the same transaction as the row."""
        super().save_related(request, form, formsets, change)
        audit_change(request.user.get_username(), form.instance, request.META[_BEFORE], snapshot(form.instance))

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        with change_on_record(request.user.get_username(), obj):
            super().delete_model(request, obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        with transaction.atomic():
            for row in queryset:
                self.delete_model(request, row)


def _changes(row: Model | None) -> QuerySet[LogEntry]:
    if row is None:
        return LogEntry.objects.none()
    changes = LogEntry.objects.filter(content_type=get_content_type_for_model(row), object_id=str(row.pk))
    # Django also logs a save that changed no field, as an empty list.
    return changes.exclude(change_message="[]").order_by("pk")


def _unseen_changes(row: Model | None, seen: str) -> list[LogEntry]:
    try:
        last_seen = int(seen)
    except ValueError:
        last_seen = 0
    return list(_changes(row).filter(pk__gt=last_seen).select_related("user"))
