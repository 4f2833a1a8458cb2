"""Logging in, and keeping what an operator was doing when their login expired or was renewed in another tab.

A form that comes too late travels through the login page in a hidden field, so the server stores nothing for a
stranger. It is sent again only when the operator says so.
"""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, PasswordChangeView, redirect_to_login
from django.contrib.messages.views import SuccessMessageMixin
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse, reverse_lazy
from django.utils.http import url_has_allowed_host_and_scheme

from observatory_app.access.changes import change_on_record
from observatory_app.access.submissions import TOKEN_FIELD
from observatory_site.server.failures import form_refused

_SALT = "observatory.held-form"
# These fields mean nothing to the operator.
_UNSHOWN = ("seen", "index", "select_across")

LOGIN_ROUTES = ("login", "sign-in")

HeldForm = dict[str, Any]


class Login(LoginView):
    template_name = "login.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(held=self.request.POST.get("held"), **kwargs)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_valid(form)
        # A sign-in through the provider that was begun and left has shortened the session.
        self.request.session.set_expiry(None)
        held = read_held(self.request.POST.get("held", ""))
        return offer_again(self.request, held) if held else response


class PasswordChange(SuccessMessageMixin, PasswordChangeView):
    """Django's own page for this is in the admin, which an operator without staff status cannot enter."""

    template_name = "password.html"
    success_url = reverse_lazy("home")
    success_message = "Your password is changed."

    def form_valid(self, form: Any) -> HttpResponse:
        with change_on_record(form.user.get_username(), form.user):
            return super().form_valid(form)


def route_name(request: HttpRequest) -> str:
    return (request.resolver_match and request.resolver_match.url_name) or ""


def answer_if_expired(request: HttpRequest) -> HttpResponse | None:
    if request.method == "POST" and TOKEN_FIELD in request.POST and not request.user.is_authenticated:
        return _ask_for_login(request)
    # A download shows no page, so logging in must lead back to the page that offered it.
    if route_name(request).endswith("export") and (back := _came_from(request)) and not request.user.is_authenticated:
        messages.info(request, "Your login has expired, so nothing was exported. Log in, and export again.")
        return redirect_to_login(back)
    return None


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Every login renews the CSRF token, which outdates the forms in all the tabs that were open before it."""
    if "checking failed" in reason or TOKEN_FIELD not in request.POST:
        return form_refused(request, reason)
    if route_name(request) in LOGIN_ROUTES:
        return _answer_outdated_login(request, reason)
    # Django checks the Origin header first. Without one, nothing shows that the form is from our own pages.
    if "Origin" not in request.headers:
        return form_refused(request, reason)
    if not request.user.is_authenticated:
        return redirect("login") if route_name(request) == "logout" else _ask_for_login(request)
    held = _hold(request)
    return offer_again(request, held, status=403) if held else form_refused(request, "This form is out of date.")


def _answer_outdated_login(request: HttpRequest, reason: str) -> HttpResponse:
    onward = on_this_site(request, request.POST.get("next", "")) or reverse("home")
    if request.user.is_authenticated and request.user.get_username() == request.POST.get("username"):
        held = read_held(request.POST.get("held", ""))
        return offer_again(request, held) if held else redirect(onward)
    notice = "This page was out of date. Please log in again."
    if "cookie not set" in reason:
        notice = "Your browser sent no cookie. Allow cookies for this address, and log in again."
    return login_page(request, notice, onward, request.POST.get("held"), status=403)


def _ask_for_login(request: HttpRequest) -> HttpResponse:
    back = _came_from(request) or reverse("home")
    if held := _hold(request):
        notice = "Your login has expired. What you entered is kept: log in to send it."
        return login_page(request, notice, back, signing.dumps(held, salt=_SALT, compress=True))
    return login_page(request, "Your login has expired, so nothing was saved. Log in, and try again.", back, None)


def login_page(request: HttpRequest, notice: str, onward: str, held: str | None, status: int = 200) -> HttpResponse:
    context = {"form": AuthenticationForm(request), "notice": notice, "next": onward, "held": held}
    return render(request, "login.html", context, status=status)


def _hold(request: HttpRequest) -> HeldForm | None:
    """Returns None for a form with a password, which must not be written into a page."""
    fields = [(name, value) for name, values in request.POST.lists() if name != TOKEN_FIELD for value in values]
    if any("password" in name for name, _ in fields):
        return None
    return {"action": request.get_full_path(), "fields": fields, "back": _came_from(request) or reverse("home")}


def read_held(signed: str) -> HeldForm | None:
    try:
        held: HeldForm = signing.loads(signed, salt=_SALT)
    except signing.BadSignature:
        return None
    return held


def offer_again(request: HttpRequest, held: HeldForm, status: int = 200) -> HttpResponse:
    shown = [(name, value) for name, value in held["fields"] if value and name not in _UNSHOWN and name[:1] != "_"]
    return render(request, "send_again.html", {**held, "shown": shown}, status=status)


def _came_from(request: HttpRequest) -> str:
    return on_this_site(request, request.headers.get("Referer", ""))


def on_this_site(request: HttpRequest, address: str) -> str:
    """Returns the address without its host, or "" if it leads to another site."""
    local = urlsplit(address)._replace(scheme="", netloc="").geturl() if _is_ours(request, address) else ""
    return local if local.startswith("/") and _is_ours(request, local) else ""


def _is_ours(request: HttpRequest, address: str) -> bool:
    public = settings.OBSERVATORY_PUBLIC_URL
    return url_has_allowed_host_and_scheme(address, {request.get_host(), public.netloc if public else ""})
