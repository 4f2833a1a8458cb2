"""Talks to the provider through Authlib, which checks state, nonce, signature, issuer, audience and expiry.

Only this module needs the extra `oidc`. Nothing is cached, so a provider that is down is noticed before a browser is
sent there, and new keys count at once.
"""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client.errors import InvalidIDTokenError, MismatchingIssuerError
from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App
from django.http import HttpRequest
from joserfc.errors import JoseError

from observatory_site.conf.sign_in import SignInSettings
from observatory_site.sign_in.people import Person, SignInFailed, lacks_claims, read_person

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5
# A slow provider may hold only a quarter of the server's threads, so that passwords and agents still get through.
_slots = threading.Semaphore(4)
_states = DjangoIntegration("provider")
# An answer of the wrong shape raises these inside Authlib.
_WRONG_SHAPE = (ValueError, TypeError, LookupError, AttributeError, RuntimeError)
_ADVICE = {
    "invalid_client": "Check OBSERVATORY_OIDC_CLIENT_ID and OBSERVATORY_OIDC_CLIENT_SECRET.",
    "unauthorized_client": "Check the client's id and secret, and that it may use the authorization code flow.",
    "invalid_grant": "The sign-in may have taken too long. Try again.",
    "invalid_scope": "Allow the client the scopes openid, email and profile, and groups if it has that scope.",
}


def begin(request: HttpRequest, config: SignInSettings, callback: str, kept: dict[str, str]) -> str:
    """Returns the address at the provider to which the browser goes. `kept` waits in the session meanwhile."""
    with _client(config) as client:
        # Providers that have no such scope refuse a request for it.
        asks_groups = config.groups and "groups" in client.server_metadata.get("scopes_supported", [])
        attempt = client.create_authorization_url(
            callback, scope="openid email profile" + " groups" * bool(asks_groups)
        )
    address: str = attempt["url"]
    if not address.startswith(("https://", "http://")):
        raise SignInFailed("The provider names no web address to sign in at.", 502)
    client.save_authorize_data(request, redirect_uri=callback, kept=kept, **attempt)
    return address


def kept_for(request: HttpRequest) -> dict[str, str] | None:
    """Returns None unless this browser began the sign-in that the request ends."""
    attempt = _states.get_state_data(request.session, request.GET.get("state"))
    return attempt["kept"] if attempt else None


def finish(request: HttpRequest, config: SignInSettings) -> Person:
    if request.GET.get("error") == "access_denied":
        raise SignInFailed("The sign-in was cancelled, or the provider does not allow you to use Observatory.")
    with _client(config) as client:
        token = client.authorize_access_token(request)
        # Without an ID token Authlib checks nothing, and `userinfo` would be whatever the answer held.
        if "id_token" not in token:
            raise SignInFailed("The provider sent no ID token. Allow the client the scope openid.", 502)
        asks = lacks_claims(token["userinfo"], config) and "userinfo_endpoint" in client.server_metadata
        return read_person(token["userinfo"], client.userinfo(token=token) if asks else {}, config)


@contextmanager
def _client(config: SignInSettings) -> Iterator[DjangoOAuth2App]:
    if not _slots.acquire(blocking=False):
        raise SignInFailed("The provider is slow, and other sign-ins are waiting for it. Try again shortly.", 503)
    try:
        yield _discover(config)
    except (OSError, AuthlibBaseError, JoseError, *_WRONG_SHAPE) as error:
        failure = _explain(error)
        logger.warning("Sign-in through %s failed with %s: %s", config.issuer, type(error).__name__, failure)
        raise failure from None
    finally:
        _slots.release()


def _discover(config: SignInSettings) -> DjangoOAuth2App:
    options: dict[str, Any] = {"code_challenge_method": "S256", "default_timeout": TIMEOUT_SECONDS}
    client = DjangoOAuth2App(
        _states,
        client_id=config.client_id,
        client_secret=config.client_secret.get_secret_value(),
        server_metadata_url=f"{config.issuer}/.well-known/openid-configuration",
        client_kwargs=options,
    )
    methods = client.load_server_metadata().get("token_endpoint_auth_methods_supported")
    if methods and "client_secret_basic" not in methods:
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    return client


def _explain(error: Exception) -> SignInFailed:
    """The provider's own description is left out, because it may quote the secret."""
    match error:
        case requests.exceptions.SSLError():
            return SignInFailed("This server does not trust the provider's certificate. See REQUESTS_CA_BUNDLE.", 502)
        case requests.Timeout():
            return SignInFailed(f"The provider did not answer in {TIMEOUT_SECONDS} seconds. Try again later.", 503)
        case requests.ConnectionError():
            return SignInFailed("The provider cannot be reached. Try again later.", 503)
        case requests.HTTPError(response=requests.Response(status_code=code)):
            advice = "Try again later." if code >= 500 or code == 429 else "Check OBSERVATORY_OIDC_ISSUER."
            return SignInFailed(f"The provider answered with the status {code}. {advice}", 502)
        case MismatchingIssuerError():
            return SignInFailed("The provider names another issuer than OBSERVATORY_OIDC_ISSUER does.", 502)
        case InvalidIDTokenError():
            return SignInFailed(f"The provider's ID token is not valid: {error.description or error.error}", 502)
        case AuthlibBaseError(error=str(name)) if re.fullmatch(r"[a-z_]{1,40}", name):
            return SignInFailed(f"The provider's answer was {name}. {_ADVICE.get(name, 'Its log may say why.')}", 502)
    return SignInFailed("The provider's answer is not OpenID Connect. Check OBSERVATORY_OIDC_ISSUER.", 502)
