"""Walks the URL configuration itself, so that a new route cannot be forgotten."""

import logging

import pytest
from django.contrib.auth.models import Group, Permission
from django.test import Client
from django.utils import timezone

from observatory_app.models import ApiKey, AuditRecord, Scope, Turn
from observatory_app.service import ObservatoryService
from observatory_site.conf.logs import DiscreetFormatter
from observatory_site.server.setup import READ_ONLY_GROUP, ensure_read_only_group
from tests.support.pages import every_page
from tests.support.routes import routes
from tests.support.spans import Exporter, chat, request, span
from tests.support.turns import AGENT, ANA, OTHER_AGENT, prompted, turn_id

OPEN = {"/login/", "/logout/", "/admin/login/", "/healthz", "/api/schema", "/api/docs"}
OPEN |= {"/login/provider/", "/login/callback/"}
OTLP = ["/v1/traces", "/v1/logs", "/v1/metrics", "/api/public/otel/v1/traces"]
# These name no agent, so a key that is bound to one is let in, for that agent alone.
FOR_THE_KEYS_AGENT = {*OTLP, "/api/agents", "/api/mcp"}
METHODS = ("get", "head", "post", "put", "patch", "delete", "options")


def let_in(client):
    """Every method and route that answered with anything but a refusal or the login page."""
    paths = [path for path in routes() if path not in OPEN and path != "/admin/logout/"]
    assert len(paths) > 60
    return [
        (method, path, response.status_code)
        for path in paths
        for method in METHODS
        if (response := getattr(client, method)(path)).status_code not in (401, 403)
        and not (response.status_code == 302 and "login/" in response.url)
    ]


@pytest.fixture
def operator(db, django_user_model):
    def log_in(*permissions, group=None, is_staff=True):
        user = django_user_model.objects.create_user("kim", is_staff=is_staff)
        user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
        user.groups.set(Group.objects.filter(name=group))
        client = Client()
        client.force_login(user)
        return client

    ensure_read_only_group()
    ObservatoryService(AGENT).record_turns([prompted(1), prompted(2)])
    return log_in


@pytest.mark.parametrize("caller", ["stranger", "revoked key", "another agent's key", "key without scopes"])
def test_no_route_lets_in_a(api, caller):
    api.send(prompted())
    agent = OTHER_AGENT if caller == "another agent's key" else None
    key = ApiKey.issue("x", agent_id=agent, scopes=[] if caller == "key without scopes" else Scope.values)
    if caller == "revoked key":
        ApiKey.objects.update(revoked_at=timezone.now())

    answered = let_in(Client(headers={} if caller == "stranger" else {"X-API-KEY": key}))

    if agent:
        answered = [each for each in answered if each[1] not in FOR_THE_KEYS_AGENT]
    assert [each for each in answered if each[2] != 405 or caller != "key without scopes"] == []


@pytest.mark.parametrize("path", ["/v1/traces", "/api/public/otel/v1/traces"])
def test_a_bound_key_sends_spans_to_its_own_agent_and_lists_no_other(api, path):
    api.send(prompted())
    exporter = Exporter(ApiKey.issue("x", agent_id=OTHER_AGENT, scopes=[Scope.READ, Scope.WRITE]))

    exporter.post(request([span(1, chat())], service=AGENT, protobuf=True), path)

    assert str(Turn.objects.get(source="opentelemetry").agent.uuid) == OTHER_AGENT
    listed = Client().get("/api/agents", headers={"X-API-KEY": exporter.key}).json()["data"]["agents"]
    assert [each["agentId"] for each in listed] == [OTHER_AGENT]


@pytest.mark.parametrize(
    ("method", "path", "scope"), [*(("post", path, Scope.WRITE) for path in OTLP), ("get", "/api/agents", Scope.READ)]
)
def test_a_route_without_an_agent_needs_only_its_own_scope(db, method, path, scope):
    def status(scopes):
        headers = {"X-API-KEY": ApiKey.issue("x", scopes=scopes)}
        return Client().generic(method.upper(), path, "{}", "application/json", headers=headers).status_code

    assert (status([scope]), status(set(Scope.values) - {scope})) == (200, 403)


def test_spans_need_a_key_and_no_login_will_do(admin_client):
    assert {admin_client.post(path, {}, "application/json").status_code for path in OTLP} == {401}


@pytest.mark.slow
def test_an_account_without_permissions_gets_nowhere(operator):
    client = operator(is_staff=False)

    assert "Log out" in client.get("/").text
    assert {path for _, path, status in let_in(client) if status != 405} == {"/password/", "/admin/password_change/"}


GUARDED = [
    ("post", f"/agents/{AGENT}/turns/{turn_id(1)}/review/", "add_review"),
    ("get", f"/agents/{AGENT}/export/", "export_turn"),
    ("get", f"/api/agents/{AGENT}/export", "export_turn"),
    ("get", "/admin/observatory_app/turn/export/csv", "export_turn"),
    ("post", f"/agents/{AGENT}/users/{ANA}/erase/", "erase_entity"),
    ("delete", f"/api/agents/{AGENT}/entities/{ANA}", "erase_entity"),
    ("delete", f"/api/agents/{AGENT}/plugins/observatory/entries", "delete_providerentry"),
    ("post", f"/api/agents/{AGENT}/turns", "add_turn"),
    ("post", "/connect/", "add_apikey"),
    ("get", "/admin/observatory_app/apikey/add/", "add_apikey"),
]


def test_the_read_only_group_sees_everything_and_does_nothing(operator):
    client = operator(group=READ_ONLY_GROUP)

    assert {client.get(path).status_code for path in [*every_page(), f"/api/agents/{AGENT}/turns"]} == {200}
    assert {getattr(client, method)(path).status_code for method, path, _ in GUARDED} == {403}
    action = {"action": "export_csv", "index": 0, "_selected_action": Turn.objects.first().pk}
    assert not client.post("/admin/observatory_app/turn/", action).streaming
    assert not AuditRecord.objects.exists()


@pytest.mark.parametrize(("method", "path", "permission"), GUARDED)
def test_each_job_needs_only_its_own_permission(operator, method, path, permission):
    client = operator(permission, group=READ_ONLY_GROUP)

    leads_on = path.endswith(("/erase/", "/connect/"))
    assert getattr(client, method)(path).status_code in ((302,) if leads_on else (200, 400))


def test_only_those_who_may_erase_see_an_erasure(operator, admin_client):
    address = admin_client.post(f"/agents/{AGENT}/users/{ANA}/erase/").url

    assert [client.get(address).status_code for client in (operator(group=READ_ONLY_GROUP), admin_client)] == [403, 200]


def test_a_clear_leaves_an_audit_record(api):
    api.send(prompted())
    api.delete("plugins/observatory/entries")

    record = AuditRecord.objects.get()
    assert (record.action, record.details, str(record.agent_uuid)) == ("clear", {"entries": 2}, AGENT)
    assert record.actor.startswith("key tests")


@pytest.mark.parametrize("path", ["/login/", "/admin/login/"])
def test_failed_logins_are_throttled(admin_user, client, path):
    def attempt(password, address="192.0.2.1"):
        return client.post(path, {"username": "admin", "password": password}, REMOTE_ADDR=address).status_code

    assert [attempt("wrong") for _ in range(5)] == [200, 200, 200, 200, 429]
    assert attempt("password") == 429
    assert attempt("password", address="192.0.2.2") == 302


@pytest.mark.parametrize("path", ["/login/", "/admin/login/", "/api/docs", "/nothing"])
def test_the_content_security_policy_is_strict(db, client, path):
    policy = client.get(path)["Content-Security-Policy"]

    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_no_log_holds_a_key_or_a_prompt_even_after_a_crash(api, caplog, monkeypatch, settings):
    from observatory_app.storage import writes
    from observatory_app.upkeep import pruning

    sent = prompted()
    prompt = sent["modelCalls"][0]["prompt"]

    def crash(*_, **__):
        raise ValueError(prompt)

    settings.OBSERVATORY_VERBOSE, api.client.raise_request_exception = True, False
    caplog.handler.setFormatter(DiscreetFormatter())
    with caplog.at_level(logging.INFO):
        monkeypatch.setattr(pruning, "prune_agent", crash)
        assert api.post("turns", {"turns": [sent]}).status_code == 200
        monkeypatch.setattr(writes, "update_totals", crash)
        assert api.post("turns", {"turns": [sent]}).status_code == 500
        logging.getLogger("any").error("Not found: /%s", api.key)

    assert caplog.text.count("builtins.ValueError") == 2
    assert "librarian" not in caplog.text
    assert api.key not in caplog.text
