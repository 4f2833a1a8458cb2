"""An operator who is limited to some agents learns nothing of the others, and cannot reach them."""

import re
from importlib import import_module
from io import StringIO
from uuid import UUID

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.auth.models import Group, Permission, User
from django.contrib.contenttypes.models import ContentType
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.http import StreamingHttpResponse
from django.test import Client
from django.test.utils import CaptureQueriesContext

from observatory_app.access.agent_limits import agents_of, set_limit
from observatory_app.access.keys import make_key
from observatory_app.models import Agent, ApiKey, AuditRecord, Erasure, Price, Turn
from observatory_app.models.visibility import VisibleRows, seeing
from observatory_app.service import ObservatoryService
from observatory_app.storage import search_index, shortlists
from observatory_site.server.setup import READ_ONLY_GROUP, ensure_read_only_group
from observatory_site.server.visibility import limit_to_agents
from tests.observatory_site.pages.support import Page, listed, visit
from tests.support.api import Api, streamed
from tests.support.routes import routes
from tests.support.spans import chat, request, span
from tests.support.turns import AGENT, ANA, BEN, OTHER_AGENT, PRIVATE, prompted, turn_id
from timeline_app.erasure.eraser import erase_now
from timeline_app.models import ErasureRequest

NO_AGENT, THIRD_AGENT = "aaaaaaaa-0000-0000-0000-000000000009", "aaaaaaaa-0000-0000-0000-000000000003"
TELLTALE = re.compile(f"zebra|{OTHER_AGENT}|{BEN}|{PRIVATE}", re.IGNORECASE)
KEYS, USERS, GROUPS = "/admin/observatory_app/apikey/", "/admin/auth/user/", "/admin/auth/group/"
KEPT = {"is_active": "on", "is_staff": "on", "date_joined_0": "2026-01-01", "date_joined_1": "00:00"}


def zebra_turn(number, **fields):
    said = dict.fromkeys(("questionText", "thought", "responseText", "roomName", "entityName"), "Answer of zebra")
    return prompted(
        number,
        texts={"ZEBRA_FACTS": "A zebra holds the atlases."},
        **said | {"agentId": OTHER_AGENT, "agentName": "Zebra", "entityId": BEN, "roomId": PRIVATE} | fields,
        actions=["ZEBRA_ACTION"],
        metadata={"environment": "zebra", "release": "zebra-1"},
        scores=[{"name": "zebra", "value": 0}],
        review={"rating": "bad", "note": "zebra", "author": "zebra"},
    )


def agent(agent_id):
    return Agent.objects.get(uuid=agent_id)


def logged_in(user):
    client = Client()
    client.force_login(user)
    return client


def seen_by(user):
    visible = agents_of(user)
    return None if visible is None else sorted(map(str, visible.values()))


def limited_group(name, *agent_ids):
    group = Group.objects.create(name=name)
    set_limit(group, map(agent, agent_ids))
    return group


@pytest.fixture
def kim(db):
    """A superuser, who therefore has every permission, limited to one of two agents."""
    ensure_read_only_group()
    ObservatoryService(OTHER_AGENT).record_turns([zebra_turn(1), zebra_turn(3, entityId=ANA)])
    ObservatoryService(AGENT).record_turns([prompted(1, agentName="Ferry"), prompted(2)])
    user = User.objects.create_superuser("kim")
    set_limit(user, [agent(AGENT)])
    return user


@pytest.fixture
def traces_of_zebra(kim, admin_client):
    """What people did with the other agent, in each table that can name it."""
    zebra = agent(OTHER_AGENT)
    for name, agent_id in (("zebra key", OTHER_AGENT), ("zebra key for all", None), ("moved", OTHER_AGENT)):
        make_key(row := ApiKey(name=name, agent_uuid=agent_id and UUID(agent_id), scopes=["read"]), actor="zebra")
    admin_client.post(f"{KEYS}{row.pk}/change/", {"name": "moved", "agent": AGENT, "scopes": "read"})
    streamed(admin_client.get("/admin/observatory_app/turn/export/csv"))
    limited_group("Zebra team", OTHER_AGENT).user_set.add(User.objects.create_user("zebra keeper"))
    Price.objects.create(model="zebra-model", input=1, output=1)
    Client().post("/login/", {"username": "zebra keeper", "password": "wrong"})
    LogEntry.objects.log_actions(kim.pk, [zebra], CHANGE)
    LogEntry.objects.log_actions(kim.pk, Group.objects.filter(name="Zebra team"), CHANGE)
    erase_now(ErasureRequest(pk=UUID(ANA), entity_id=UUID(int=7), actor="zebra"))


def answer(client, method, path, query=None):
    """Whatever the request writes is undone."""
    with transaction.atomic():
        body = {"content_type": "application/json"} if path.startswith("/api/") and method != "get" else {}
        response = getattr(client, method)(path, query, **body)
        text = (b"".join(response.streaming_content) if response.streaming else response.content).decode()
        transaction.set_rollback(True)
    assert response.status_code < 500, path
    return response.status_code, re.sub(r"\b[a-zA-Z0-9]{64}\b", "", text) + response.get("Location", "")


def test_no_route_shows_another_agent(kim, traces_of_zebra, admin_client):
    client = logged_in(kim)
    # The OpenAPI document is the same for everyone, and is made without the store.
    asked = [(path, None) for path in routes() if "logout" not in path and path != "/api/schema"]
    lists = {f"/admin/{model._meta.app_label}/{model._meta.model_name}/": model for model in admin.site._registry}
    # The first row of each table is the other agent's.
    asked += [(f"{path}{model.objects.earliest('pk').pk}/change/", None) for path, model in lists.items()]
    asked += [(path, {"q": "answer"}) for path in ("/search/", *lists)]
    asked += [(f"/agents/{AGENT}/users/{ANA}/erase/", {"everywhere": "true"})]
    asked += [("/admin/autocomplete/", {"app_label": "observatory_app", "model_name": "turn", "field_name": "agent"})]

    answers = {(path, str(query)): answer(client, "get", path, query) for path, query in asked}

    assert [where for where, (_, text) in answers.items() if TELLTALE.search(text)] == []
    assert sum(status == 200 for status, _ in answers.values()) > 60
    for path in ("/", "/admin/observatory_app/turn/", KEYS, "/admin/observatory_app/auditrecord/", USERS):
        assert TELLTALE.search(answer(admin_client, "get", path)[1])


def test_every_address_of_another_agent_answers_as_that_of_none(kim):
    client, paths = logged_in(kim), [path for path in routes() if AGENT in path]
    assert len(paths) > 60

    for path in paths:
        for method in ("get", "post", "put", "delete") if path.startswith("/api/") else ("get", "post"):
            hidden, absent = (answer(client, method, path.replace(AGENT, each)) for each in (OTHER_AGENT, NO_AGENT))
            assert (hidden[0], hidden[1].replace(OTHER_AGENT, NO_AGENT)) == absent, (method, path)
            assert hidden[0] in (404, 405), (method, path)


def test_the_admins_rows_and_filters_of_another_agent_answer_as_those_of_none(kim):
    client, hidden = logged_in(kim), agent(OTHER_AGENT).pk
    kind = ContentType.objects.get_for_model(Agent).pk

    for ending in ("change", "history", "delete"):
        assert "doesn’t exist" in visit(client, f"/admin/observatory_app/agent/{hidden}/{ending}/")
    assert "0 turns" in visit(client, "/admin/observatory_app/turn/", agent=OTHER_AGENT)
    assert answer(client, "get", f"/admin/r/{kind}/{hidden}/") == answer(client, "get", f"/admin/r/{kind}/999/")


def test_a_login_cannot_send_spans(kim):
    assert logged_in(kim).post("/v1/traces", request([span(1, chat())]), "application/json").status_code == 401


def test_each_table_is_held_to_the_limit_or_is_known_to_be_of_no_agent(kim):
    tables = [model for app in ("observatory_app", "timeline_app") for model in apps.get_app_config(app).get_models()]
    held = [model for model in tables if all(isinstance(each, VisibleRows) for each in model._meta.managers)]

    assert {model.__name__ for model in tables if model not in held} == {
        *("AgentLimit", "Erasure", "Identity", "Job", "Price", "Submission")
    }
    with seeing(lambda: {0: UUID(NO_AGENT)}):
        assert [model for model in held if model.objects.exists()] == []


def test_a_download_is_held_to_the_limit_while_it_is_read(kim, rf):
    def lines():
        yield from map(str, Agent.objects.all())

    asking = rf.get("/")
    asking.user = kim

    assert streamed(limit_to_agents(lambda _: StreamingHttpResponse(lines()))(asking)) == "Ferry"
    assert Agent.objects.count() == 2


def test_a_search_finds_their_turns_behind_many_matches_of_another_agent(kim, monkeypatch):
    for module in (search_index, shortlists):
        monkeypatch.setattr(module, "FEW", 1)

    assert listed(visit(logged_in(kim), "/search/", q="answer")) == [2, 1]


def test_a_search_of_all_their_agents_finds_no_other(kim):
    ObservatoryService(THIRD_AGENT).record_turns([prompted(7, agentId=THIRD_AGENT)])
    set_limit(kim, [agent(AGENT), agent(THIRD_AGENT)])
    client = logged_in(kim)

    assert listed(visit(client, "/search/", q="answer")) == [7, 2, 1]
    assert listed(visit(client, "/search/", q="zebra nowhere")) == []
    assert not TELLTALE.search(answer(client, "get", "/admin/observatory_app/turn/export/jsonl")[1])


def test_they_record_erase_and_delete_their_own_agent_and_then_see_none(kim):
    client, api = logged_in(kim), f"/api/agents/{AGENT}"

    assert client.post(f"{api}/turns", {"turns": [prompted(5)]}, "application/json").json()["data"]["accepted"] == 1
    assert client.post(f"/agents/{AGENT}/users/{ANA}/erase/?everywhere=true").status_code == 400
    assert not Erasure.objects.exists()
    assert client.delete(f"{api}/entities/{ANA}").json()["data"]["turns"] == 3
    client.post(f"{api}/turns", {"turns": [prompted(6, entityId="eve")]}, "application/json")
    client.post(f"/admin/observatory_app/agent/{agent(AGENT).pk}/delete/", {"post": "yes"})

    connection.check_constraints()
    assert (Agent.objects.get(), Turn.objects.count(), seen_by(kim)) == (agent(OTHER_AGENT), 2, [])
    assert "Your account has no agent to see" in visit(client, "/")
    assert client.get("/api/agents").json()["data"] == {"agents": []}


def test_the_erase_page_leads_to_their_other_agents(kim):
    ObservatoryService(THIRD_AGENT).record_turns([prompted(1, agentId=THIRD_AGENT, agentName="Bakery")])
    set_limit(kim, [agent(AGENT), agent(THIRD_AGENT)])

    page = visit(logged_in(kim), f"/agents/{AGENT}/users/{ANA}/erase/")

    assert "Erase them also from Bakery." in page and THIRD_AGENT in page.links["Bakery"]


@pytest.mark.parametrize("path", [USERS, GROUPS, "/admin/observatory_app/price/", "/admin/axes/accessattempt/"])
def test_what_is_of_the_whole_store_is_closed_to_them(kim, admin_user, path):
    client = logged_in(kim)
    endings = ["", "add/", f"{admin_user.pk}/change/", f"{admin_user.pk}/delete/"]
    endings += [f"{admin_user.pk}/password/"] if path == USERS else []

    assert {client.post(path + ending).status_code for ending in endings} == {403}


def test_their_keys_serve_one_of_their_agents(kim):
    client, key = logged_in(kim), {"name": "new", "scopes": "read"}

    for further in ({}, {"agent_uuid": OTHER_AGENT}, {"agent_uuid": NO_AGENT}):
        assert "Choose one of your agents." in Page(client.post(f"{KEYS}add/", key | further))
    assert client.post(f"{KEYS}add/", key | {"agent": OTHER_AGENT}).status_code == 200
    assert client.post("/connect/", {"agent": OTHER_AGENT}).status_code == 400
    assert not ApiKey.objects.exists()

    client.post(f"{KEYS}add/", key | {"agent": AGENT})
    assert "Choose one of your agents." in Page(client.post(f"{KEYS}{ApiKey.objects.get().pk}/change/", key))
    page = Page(client.post("/connect/", follow=True))
    assert "It can read and write for Ferry" in page and f"/api/agents/{AGENT}/turns" in page
    assert list(ApiKey.objects.values_list("agent_uuid", "made_by")) == [(UUID(AGENT), kim.pk)] * 2


def test_their_keys_get_no_scope_that_they_lack(kim):
    User.objects.filter(pk=kim.pk).update(is_superuser=False)
    kim.user_permissions.set(Permission.objects.filter(codename__in=["view_turn", "export_turn", "add_apikey"]))
    client = logged_in(kim)

    refused = Page(client.post(f"{KEYS}add/", {"name": "new", "agent": AGENT, "scopes": ["read", "delete"]}))
    client.post("/connect/")

    assert "The scope delete allows more than your account may do." in refused
    assert ApiKey.objects.get().scopes == ["read"]


def test_a_key_that_they_hold_is_not_moved_beyond_them(kim, admin_client):
    logged_in(kim).post("/connect/")

    moving = admin_client.post(f"{KEYS}{ApiKey.objects.get().pk}/change/", {"name": "all", "scopes": "read"})

    assert "kim made this key, and may not see that much." in Page(moving)


def test_a_key_reads_no_limit_even_beside_a_login(kim):
    api = Api(ApiKey.issue("other"), OTHER_AGENT)
    api.client.force_login(kim)

    with CaptureQueriesContext(connection) as queries:
        assert api.send(zebra_turn(4))["accepted"] == 1

    assert [query for query in queries if re.search("agentlimit|auth_user|django_session", query["sql"])] == []


def test_limits_add_up_and_none_ends_by_accident(kim):
    lee, team = User.objects.create_user("lee"), limited_group("Team", OTHER_AGENT)
    lee.groups.add(Group.objects.get(name=READ_ONLY_GROUP))
    assert seen_by(lee) is None

    kim.groups.add(Group.objects.get(name=READ_ONLY_GROUP))
    assert seen_by(kim) == [AGENT]
    team.user_set.add(kim)
    assert seen_by(kim) == [AGENT, OTHER_AGENT]

    for leave in (lambda: lee.groups.remove(team), lee.groups.clear, team.user_set.clear, team.delete):
        set_limit(lee, None)
        lee.groups.add(team)
        assert seen_by(lee) == [OTHER_AGENT]
        leave()
        assert seen_by(lee) == []


def test_the_admin_limits_an_operator_on_record_and_revokes_their_wider_keys(kim, admin_client):
    set_limit(kim, None)
    for name, agent_id in (("all", ""), ("other", OTHER_AGENT), ("own", AGENT)):
        logged_in(kim).post(f"{KEYS}add/", {"name": name, "agent": agent_id, "scopes": "read"})
    ApiKey.issue("of the command line")
    path, fields = f"{USERS}{kim.pk}/change/", {**KEPT, "username": "kim", "is_superuser": "on", "agents": AGENT}

    assert "Tick “Limited to some agents”" in Page(admin_client.post(path, fields))
    page = Page(admin_client.post(path, fields | {"limited": "on"}, follow=True))

    assert "Revoked the key all" in page and "only Ferry" in page and seen_by(kim) == [AGENT]
    assert {key.name for key in ApiKey.objects.filter(revoked_at=None)} == {"own", "of the command line"}
    assert AuditRecord.objects.get(action="change_operator").details["agent limit"] == "none → only Ferry"
    assert AuditRecord.objects.filter(action="revoke_key", actor="admin").count() == 2


def test_the_admin_limits_a_group_and_says_who_stays_limited(kim, admin_client):
    set_limit(kim, None)
    admin_client.post(f"{GROUPS}add/", {"name": "Team", "limited": "on", "agents": OTHER_AGENT})
    kim.groups.add(Group.objects.get(name="Team"))
    assert seen_by(kim) == [OTHER_AGENT]

    def save():
        return Page(admin_client.post(f"{USERS}{kim.pk}/change/", {**KEPT, "username": "kim"}, follow=True))

    assert "“kim” left a limited group, and so stays limited" in save() and seen_by(kim) == []
    assert "stays limited" not in save() and seen_by(kim) is None


def test_a_move_between_groups_revokes_only_the_keys_that_it_leaves_behind(kim, django_capture_on_commit_callbacks):
    set_limit(kim, None)
    kim.groups.add(limited_group("Both", AGENT, OTHER_AGENT))
    for agent_id in (AGENT, OTHER_AGENT):
        logged_in(kim).post("/connect/", {"agent": agent_id})

    with django_capture_on_commit_callbacks(execute=True):
        kim.groups.set([limited_group("One", AGENT)])

    assert (ApiKey.objects.count(), ApiKey.objects.get(revoked_at=None).agent_uuid) == (2, UUID(AGENT))


def test_the_last_administrator_cannot_be_limited(kim, admin_user, admin_client):
    admin_user.groups.add(group := Group.objects.create(name="Staff"))
    own = {**KEPT, "username": "admin", "is_superuser": "on"}

    for path, fields in ((f"{USERS}{admin_user.pk}", own), (f"{GROUPS}{group.pk}", {"name": "Staff"})):
        page = Page(admin_client.post(f"{path}/change/", fields | {"limited": "on"}, follow=True))
        assert "would leave no administrator" in page and seen_by(admin_user) is None


def test_an_upgrade_finds_who_made_each_key(kim):
    for actor in ("kim", "command line"):
        make_key(ApiKey(name=f"by (the) {actor}"), actor=actor)

    import_module("observatory_app.migrations.0035_agent_limits").find_makers(apps, None)

    assert list(ApiKey.objects.order_by("pk").values_list("made_by", flat=True)) == [kim.pk, None]


@pytest.fixture
def create_operator(kim, monkeypatch):
    monkeypatch.setattr("observatory_site.management.base.prepare_store", lambda *_: None)

    def run(*arguments):
        call_command("create_operator", *arguments, stdout=(printed := StringIO()))
        client = Client()
        assert client.post("/login/", {"username": arguments[0], "password": printed.getvalue().strip()}).url == "/"
        return client

    return run


@pytest.mark.parametrize(("options", "status"), [((), 200), (("--read-only",), 403)])
def test_create_operator(create_operator, options, status):
    client = create_operator("lee", "--agent", "ferry", *options)

    assert [each["name"] for each in client.get("/api/agents").json()["data"]["agents"]] == ["Ferry"]
    assert client.put(f"/api/agents/{AGENT}/turns/{turn_id(1)}/pin", {}, "application/json").status_code == status
    assert client.delete(f"/api/agents/{AGENT}/entities/{ANA}").status_code == 403
    record = AuditRecord.objects.get(action="make_operator")
    assert (record.actor, record.details["agent limit"]) == ("command line", "only Ferry")


def test_create_operator_with_several_agents_or_none(create_operator):
    create_operator("lee", "--agent", "Ferry", "--agent", OTHER_AGENT)
    create_operator("max")

    assert [seen_by(User.objects.get(username=name)) for name in ("lee", "max")] == [[AGENT, OTHER_AGENT], None]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["KIM"], "already an operator kim"),
        (["a b"], "cannot be an operator's name"),
        ([""], "cannot be an operator's name"),
        (["lee", "--agent", "Fery"], "No agent Fery has written here"),
        (["lee", "--agent", ""], "name is empty"),
    ],
)
def test_create_operator_refuses(create_operator, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        create_operator(*arguments)

    assert User.objects.count() == 1


def test_the_keys_of_an_operator_who_is_deleted_are_named(kim, admin_client):
    ApiKey.issue("kims own", scopes=["read", "write"])
    ApiKey.objects.filter(name="kims own").update(made_by=kim, agent_uuid=AGENT)
    told = admin_client.post(f"/admin/auth/user/{kim.pk}/delete/", {"post": "yes"}, follow=True).text
    assert "kims own" in told and "still works" in told


@pytest.mark.parametrize("way", ["deactivated", "deleted", "deleted from the list"])
def test_the_keys_of_an_operator_who_is_shut_out_can_only_write(kim, admin_client, way):
    given = {"reader": ["read"], "recorder": ["delete", "read", "write"], "other": ["read"]}
    keys = {name: ApiKey.issue(name, agent_id=AGENT, scopes=scopes) for name, scopes in given.items()}
    ApiKey.objects.filter(name__in=["reader", "recorder"]).update(made_by=kim)
    address, form = {
        "deactivated": (f"{USERS}{kim.pk}/change/", KEPT | {"username": kim.username, "is_active": ""}),
        "deleted": (f"{USERS}{kim.pk}/delete/", {"post": "yes"}),
        "deleted from the list": (USERS, {"post": "yes", "action": "delete_selected", "_selected_action": kim.pk}),
    }[way]
    told = admin_client.post(address, form, follow=True).text
    assert "is revoked" in told and "now only to write" in told
    read = {
        name: Client().get("/api/agents", headers={"Authorization": f"Bearer {key}"}).status_code
        for name, key in keys.items()
    }
    assert read == {"reader": 401, "recorder": 403, "other": 200}
    assert ApiKey.objects.get(name="recorder", revoked_at=None).scopes == ["write"]
    assert AuditRecord.objects.filter(details__scopes="delete, read, write → write").count() == 1
