"""The protocol against a real provider, which is honest, broken or slow."""

import json
import socket
import threading
import time

import pytest
import requests
from django.contrib.auth.models import User
from django.test import Client
from joserfc import jws, jwt
from joserfc.jwk import RSAKey
from pydantic import SecretStr

from observatory_site.sign_in import provider as talking

pytestmark = [pytest.mark.release, pytest.mark.once]
DISCOVERY = "/.well-known/openid-configuration"


@pytest.fixture(autouse=True)
def configure(provider, config, settings):
    def configure(method="client_secret_basic", **changes):
        client_id, secret = provider.register("http://testserver", method)
        usual = config._replace(issuer=provider.url, client_id=client_id, client_secret=SecretStr(secret))
        settings.OBSERVATORY_OIDC = usual._replace(**changes)

    configure()
    provider.set_user("s1", email="ana@example.org", email_verified=True, groups=["ferry"])
    return configure


@pytest.fixture
def edits(monkeypatch):
    """Each function in this, by path, is given the JSON that the provider answered, and returns what arrives."""
    edits, send = {}, requests.Session.send

    def send_and_edit(session, request, **options):
        response = send(session, request, **options)
        if edit := edits.get(request.path_url):
            response._content = json.dumps(edit(response.json())).encode()
        return response

    monkeypatch.setattr(requests.Session, "send", send_and_edit)
    return edits


@pytest.fixture
def way_back(provider):
    def way_back(client, subject="s1", **fields):
        begun = client.post("/login/provider/", fields)
        return provider.log_in(begun.context["address"], subject)

    return way_back


def change_id_tokens(edits, change):
    """Signs each ID token again with a new key, after changing its claims. A claim of None is left out."""
    key = RSAKey.generate_key(2048, {"kid": "other"})

    def edit(answer):
        claims = json.loads(jws.extract_compact(answer["id_token"].encode()).payload) | change
        claims = {name: value for name, value in claims.items() if value is not None}
        return answer | {"id_token": jwt.encode({"alg": "RS256", "kid": "other"}, claims, key)}

    edits["/token"], edits["/jwks"] = edit, lambda _: {"keys": [key.as_dict(private=False)]}


def is_in(client):
    return "_auth_user_id" in client.session


@pytest.mark.parametrize(
    ("onward", "reached"),
    [("/admin/?a=1", "/admin/?a=1"), *((bad, "/") for bad in ("https://b.invalid/", "//b.invalid", "/\\b.invalid"))],
)
def test_a_sign_in_leads_on_only_within_the_site(client, way_back, onward, reached):
    assert client.get(way_back(client, next=onward)).url == reached
    assert is_in(client) and 11 * 3600 < client.session.get_expiry_age() <= 12 * 3600


def test_the_way_back_works_once_and_only_in_the_browser_that_began(client, way_back):
    back, other = way_back(client), Client()
    way_back(other)

    assert [each.get(back).status_code for each in (other, client, client)] == [400, 302, 400]
    assert not is_in(other)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"iss": "https://other.invalid"}, "iss"),
        ({"aud": "another-client"}, "aud"),
        ({"nonce": "another"}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"exp": int(time.time()) - 600}, "expired"),
        ({"exp": None}, "exp"),
        ({"sub": "", "email": "", "email_verified": False, "groups": []}, "no usable subject"),
    ],
)
def test_a_wrong_id_token_is_refused(client, way_back, edits, change, cause):
    change_id_tokens(edits, change)

    answer = client.get(way_back(client))

    assert answer.status_code == 502 and cause in answer.context["notice"] and not is_in(client)


def test_a_token_must_be_there_and_signed_by_the_provider(client, way_back, edits):
    def unsigned(answer):
        return answer | {"id_token": f"eyJhbGciOiJub25lIn0.{answer['id_token'].split('.')[1]}."}

    change_id_tokens(edits, {})
    del edits["/jwks"]
    without = {"access_token": "a", "token_type": "Bearer", "userinfo": {"sub": "s1", "groups": ["ferry"]}}
    for edit in (edits["/token"], unsigned, lambda _: without):
        edits["/token"] = edit
        answer = client.get(way_back(client))

        assert "ID token" in answer.context["notice"] and not is_in(client)


def test_what_the_token_lacks_is_asked_for_but_only_of_the_same_person(client, way_back, edits):
    edits["/me"] = lambda answer: answer | {"sub": "s2"}
    assert client.get(way_back(client)).status_code == 502

    del edits["/me"]
    client.get(way_back(client))
    assert User.objects.get(identity__basis="group").email == "ana@example.org"


def test_a_token_that_says_enough_is_all_that_is_read(client, way_back, edits):
    change_id_tokens(edits, {"email": "bo@example.org", "email_verified": True, "groups": []})
    edits["/me"] = lambda _: "nonsense"

    client.get(way_back(client))

    assert User.objects.get(identity__basis="domain").email == "bo@example.org"


def test_the_provider_says_how_to_send_the_secret_and_whether_to_ask_for_groups(client, way_back, edits, configure):
    configure("client_secret_post")
    plain = {"token_endpoint_auth_methods_supported": ["client_secret_post"], "scopes_supported": ["openid"]}
    edits[DISCOVERY] = lambda answer: answer | plain

    client.get(way_back(client))

    assert User.objects.get().identity.basis == "domain"


def test_a_cancelled_sign_in_keeps_its_destination(client, way_back):
    answer = client.get(way_back(client, "", next="/admin/"))

    assert "cancelled" in answer.text and answer.context["next"] == "/admin/"


def test_a_wrong_secret_is_named_but_never_shown(client, way_back, edits, configure, caplog):
    configure(client_secret=SecretStr("hush-hush"))
    edits["/token"] = lambda answer: answer | {"error_description": "hush-hush is wrong"}

    answer = client.get(way_back(client))

    logged = [record.getMessage() for record in caplog.records if record.name == talking.__name__]
    assert "OBSERVATORY_OIDC_CLIENT_SECRET" in answer.text and len(logged) == 1
    assert "hush" not in answer.text + caplog.text


@pytest.mark.parametrize(
    "edit",
    [
        lambda _: [],
        lambda _: {},
        lambda answer: answer | {"issuer": "https://other.invalid"},
        lambda answer: answer | {"authorization_endpoint": None},
        lambda answer: answer | {"authorization_endpoint": "javascript:alert(1)"},
        lambda answer: answer | {"scopes_supported": 3},
    ],
)
def test_a_broken_discovery_gives_a_clear_page(client, edits, edit):
    edits[DISCOVERY] = edit

    answer = client.post("/login/provider/")

    assert answer.status_code == 502 and answer.context["notice"].startswith("The provider")


@pytest.mark.parametrize("path", [DISCOVERY, "/token", "/jwks"])
@pytest.mark.parametrize("body", [{}, [], "text", {"keys": [{}], "id_token": 1}])
def test_nonsense_on_the_way_back_gives_a_clear_page(client, way_back, edits, path, body):
    back = way_back(client)
    edits[path] = lambda _: body

    assert client.get(back).status_code == 502 and not is_in(client)


def test_a_wrong_silent_or_absent_provider_gives_a_clear_page(client, provider, configure, monkeypatch):
    def notice(issuer):
        configure(issuer=issuer)
        return client.post("/login/provider/").context["notice"]

    assert "status 404. Check OBSERVATORY_OIDC_ISSUER" in notice(f"{provider.url}/realm")
    monkeypatch.setattr(talking, "TIMEOUT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        issuer = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert "cannot be reached" in notice(issuer)
        silent.listen()
        assert "did not answer" in notice(issuer)
        monkeypatch.setattr(talking, "_slots", threading.Semaphore(0))
        assert "other sign-ins are waiting" in notice(issuer)


def test_passwords_are_throttled_and_last_as_before(client, way_back, settings):
    User.objects.create_user("kim", password="right")
    way_back(client)

    client.post("/login/", {"username": "kim", "password": "right"})
    assert client.session.get_expiry_age() == settings.SESSION_COOKIE_AGE
    assert [Client().post("/login/", {"username": "kim", "password": "no"}).status_code for _ in range(5)][-1] == 429
