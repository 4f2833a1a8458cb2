import pytest
from pydantic import SecretStr

from observatory_site.conf.sign_in import SignInSettings


@pytest.fixture
def config(settings, db):
    """Nothing is sent to this issuer."""
    settings.OBSERVATORY_OIDC = SignInSettings(
        "https://login.invalid", "obs", SecretStr("hush"), frozenset({"ferry", "bakery"}), frozenset({"example.org"})
    )
    return settings.OBSERVATORY_OIDC


@pytest.fixture
def provider(monkeypatch):
    from tests.observatory_site.sign_in.provider import Provider

    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    started = Provider()
    yield started
    started.stop()
