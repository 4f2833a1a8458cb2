"""An operator's link to the provider, on their page in the admin."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.contrib.admin.widgets import AdminTextInputWidget
from django.contrib.auth.models import User
from django.http import HttpRequest

from observatory_app.models import Identity


def _is_superuser(request: HttpRequest) -> bool:
    return isinstance(request.user, User) and request.user.is_superuser


class IdentityForm(forms.ModelForm):
    class Meta:
        widgets = {"issuer": AdminTextInputWidget}
        help_texts = {
            "subject": "The provider's id for this person. If it is empty, or of another issuer, the next sign-in with "
            "the operator's verified mail address fills it in.",
            "basis": "A group or a domain is checked again at each sign-in.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if settings.OBSERVATORY_OIDC and "issuer" in self.fields:
            self.fields["issuer"].initial = settings.OBSERVATORY_OIDC.issuer

    def clean_issuer(self) -> str:
        return str(self.cleaned_data["issuer"]).rstrip("/")


class IdentityInline(admin.StackedInline):
    model = Identity
    form = IdentityForm
    fields = ("subject", "issuer", "basis")

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return _is_superuser(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return _is_superuser(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Without the row, somebody who has left their group would be linked again by address, and for good."""
        return False


class WithSignInLink(admin.ModelAdmin):
    """Whoever sets an operator's link or mail address can sign in as them, so only a superuser may."""

    def get_inlines(self, request: HttpRequest, obj: Any) -> Any:
        is_linked = hasattr(obj, "identity")
        can_be_linked = obj and settings.OBSERVATORY_OIDC and _is_superuser(request)
        return [*super().get_inlines(request, obj), *([IdentityInline] if is_linked or can_be_linked else [])]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [*super().get_readonly_fields(request, obj), *([] if _is_superuser(request) else ["email"])]
