import pytest
from pydantic import SecretStr

from observatory_site.conf.sign_in import SignInSettings
from tests.observatory_site.sign_in.providers import Provider


@pytest.fixture
def config(settings, db):
    """Nothing is sent to this issuer."""
    settings.OBSERVATORY_OIDC = SignInSettings(
        "https://login.invalid", "obs", SecretStr("hush"), frozenset({"ferry", "bakery"}), frozenset({"example.org"})
    )
    return settings.OBSERVATORY_OIDC


@pytest.fixture
def provider(tmp_path_factory):
    started = Provider(tmp_path_factory.getbasetemp().parent / "provider.lock")
    yield started
    started.stop()
