"""The way to the provider and back. Whatever goes wrong ends on the login page, where a password still works."""

from datetime import timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth import login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from observatory_site.conf.sign_in import SignInSettings
from observatory_site.server import logins
from observatory_site.sign_in.admission import operator_for
from observatory_site.sign_in.people import SignInFailed

# The provider is asked only at sign-in, so this is how long somebody stays in after it has dropped them.
_LOGIN_LASTS = timedelta(hours=12)
# Anybody can begin a sign-in, so what that stores is small and soon gone.
_ATTEMPT_LASTS = timedelta(hours=1)
_MOST_KEPT_CHARS = 100_000


def provider_name(request: HttpRequest) -> dict[str, str | None]:
    """A context processor, since several views and the admin show a login page."""
    return {"sign_in_provider": settings.OBSERVATORY_OIDC and urlsplit(settings.OBSERVATORY_OIDC.issuer).hostname}


@require_POST
def begin(request: HttpRequest) -> HttpResponse:
    config = _configured()
    from observatory_site.sign_in import provider

    onward = logins.on_this_site(request, request.POST.get("next", "")) or reverse("home")
    kept = {"next": onward, "held": request.POST.get("held", "")}
    try:
        if sum(map(len, kept.values())) > _MOST_KEPT_CHARS:
            raise SignInFailed("What you entered is too long to take along. Sign in in another tab, and reload.", 413)
        address = provider.begin(request, config, _callback_address(request), kept)
    except SignInFailed as failure:
        return _failed(request, failure, kept)
    if not request.user.is_authenticated:
        request.session.set_expiry(_ATTEMPT_LASTS)
    request.session.clear_expired()
    # Browsers hold every redirect after a form to the policy's form-action, so a page of ours leads on instead.
    return render(request, "to_provider.html", {"address": address})


@require_GET
def finish(request: HttpRequest) -> HttpResponse:
    config = _configured()
    from observatory_site.sign_in import provider

    kept = provider.kept_for(request)
    if kept is None:
        stale = SignInFailed("This sign-in is out of date, or began in another browser or at another address.", 400)
        return _failed(request, stale, {"next": reverse("home"), "held": ""})
    try:
        operator = operator_for(provider.finish(request, config), config)
    except SignInFailed as failure:
        return _failed(request, failure, kept)
    login(request, operator, backend="django.contrib.auth.backends.ModelBackend")
    request.session.set_expiry(_LOGIN_LASTS)
    held = logins.read_held(kept["held"])
    return logins.offer_again(request, held) if held else redirect(kept["next"])


def _configured() -> SignInSettings:
    config: SignInSettings | None = settings.OBSERVATORY_OIDC
    if config is None:
        raise Http404("Sign-in through a provider is not set up.")
    return config


def _callback_address(request: HttpRequest) -> str:
    public, path = settings.OBSERVATORY_PUBLIC_URL, reverse("sign-in-callback")
    return f"{public.scheme}://{public.netloc}{path}" if public else request.build_absolute_uri(path)


def _failed(request: HttpRequest, failure: SignInFailed, kept: dict[str, str]) -> HttpResponse:
    return logins.login_page(request, str(failure), kept["next"], kept["held"], status=failure.status)
