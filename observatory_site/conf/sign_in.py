"""The settings for sign-in through an OpenID Connect provider, which make sense only together."""

from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import SplitResult

from django.core.exceptions import ImproperlyConfigured
from pydantic import SecretStr

from observatory_site.conf.environment import Environment

_PREFIX = "OBSERVATORY_OIDC_"
_NEEDED = [f"{_PREFIX}{name}" for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")]


class SignInSettings(NamedTuple):
    # This has no final slash, whether or not the provider writes one.
    issuer: str
    client_id: str
    client_secret: SecretStr
    groups: frozenset[str] = frozenset()
    domains: frozenset[str] = frozenset()
    groups_claim: str = "groups"


def sign_in_settings(env: Environment) -> SignInSettings | None:
    given = sorted(name for name in env.model_fields_set if name.startswith(_PREFIX))
    if not given:
        return None
    issuer, missing = env.OBSERVATORY_OIDC_ISSUER, [name for name in _NEEDED if name not in given]
    if missing or issuer is None:
        raise ImproperlyConfigured(f"{given[0]} is set, so sign-in also needs {' and '.join(missing)}.")
    _check_issuer(issuer)
    domains = frozenset(domain.lower().removeprefix("@") for domain in env.OBSERVATORY_OIDC_DOMAINS)
    if any(not domain.replace("-", "").replace(".", "").isalnum() or not domain.isascii() for domain in domains):
        raise ImproperlyConfigured(f"{_PREFIX}DOMAINS must be whole domains, such as example.org,lab.example.org.")
    if not find_spec("authlib"):
        raise ImproperlyConfigured(f"{_PREFIX}ISSUER needs the extra oidc: pip install '.[oidc]'")
    return SignInSettings(
        issuer=issuer.geturl(),
        client_id=env.OBSERVATORY_OIDC_CLIENT_ID,
        client_secret=env.OBSERVATORY_OIDC_CLIENT_SECRET,
        groups=frozenset(env.OBSERVATORY_OIDC_GROUPS),
        domains=domains,
        groups_claim=env.OBSERVATORY_OIDC_GROUPS_CLAIM,
    )


def _check_issuer(issuer: SplitResult) -> None:
    if issuer.scheme != "https" and issuer.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ImproperlyConfigured(f"{_PREFIX}ISSUER must begin with https://, unless it is on this machine.")
    if "@" in issuer.netloc or issuer.query or issuer.fragment or "/.well-known/" in issuer.path:
        raise ImproperlyConfigured(f"{_PREFIX}ISSUER must be the issuer alone, without a login, query or /.well-known.")
