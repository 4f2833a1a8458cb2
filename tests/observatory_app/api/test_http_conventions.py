import pytest
from django.test import Client
from django.utils import timezone

from observatory_app.models import ApiKey
from observatory_app.service import ObservatoryService
from tests.support.api import Api, error_of
from tests.support.turns import AGENT, OTHER_AGENT, turn, turn_id


def test_a_key_travels_in_either_header_and_is_stored_hashed(api, client):
    assert client.get(api.url("turns"), headers={"Authorization": f"Bearer {api.key}"}).status_code == 200
    assert api.key not in str(ApiKey.objects.values().get())


def test_a_missing_unknown_or_revoked_key_is_a_401(api, client):
    ApiKey.objects.update(revoked_at=timezone.now())

    assert "X-API-KEY" in error_of(client.get(api.url("turns")), 401)["message"]
    assert "does not know" in error_of(Api("obs_wrong").get("turns"), 401)["message"]
    assert "revoked" in error_of(api.get("turns"), 401)["message"]


def test_a_key_is_bound_to_its_agent_and_scopes(db):
    reader = Api(ApiKey.issue("reader", agent_id=AGENT, scopes=["read"]))

    assert reader.data("turns")["count"] == 0
    assert "another agent" in error_of(reader.of(OTHER_AGENT).get("turns"), 403)["message"]
    assert "'write'" in error_of(reader.post("turns", {"turns": [turn()]}), 403)["message"]
    assert "'delete'" in error_of(reader.delete("plugins/observatory/entries"), 403)["message"]


def test_an_operator_uses_their_login_and_needs_a_csrf_token_to_write(api, admin_user):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(admin_user)

    assert browser.get(api.url("turns")).status_code == 200
    assert "CSRF" in error_of(browser.delete(api.url("plugins/observatory/entries")), 403)["message"]


@pytest.mark.parametrize(
    ("method", "path", "status", "code"),
    [
        ("get", "/api/nothing", 404, "NOT_FOUND"),
        ("post", "/api/", 404, "NOT_FOUND"),
        ("put", f"/api/agents/{AGENT}/turns", 405, "METHOD_NOT_ALLOWED"),
        ("post", "/api/docs", 405, "METHOD_NOT_ALLOWED"),
        ("post", "/api/schema", 405, "METHOD_NOT_ALLOWED"),
        ("get", "/api/agents/marlow/turns", 400, "INVALID_AGENT_ID"),
        ("get", f"/api/agents/{AGENT}/turns/{turn_id(1)}", 404, "NOT_FOUND"),
    ],
)
def test_every_failure_has_the_envelope(api, method, path, status, code):
    assert error_of(getattr(api.client, method)(path, headers={"Accept": "text/html"}), status)["code"] == code


def test_a_crash_has_the_envelope_too(api, monkeypatch):
    monkeypatch.setattr(ObservatoryService, "get_summary", lambda self: 1 / 0)
    api.client.raise_request_exception = False

    assert error_of(api.get("plugins/observatory/summary"), 500)["code"] == "INTERNAL_ERROR"


def test_a_final_slash_needs_no_redirect(api):
    assert api.post("turns/", {"turns": [turn()]}).status_code == 200


@pytest.mark.parametrize("path", ["/healthz", "/healthz/", "/api/docs", "/api/schema"])
def test_open_routes_need_no_key(db, client, path):
    assert client.get(path).status_code == 200
