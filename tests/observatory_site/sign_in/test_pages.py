"""The settings, the login pages and the admin, without a provider."""

import sys

import pytest
from django.contrib.auth.models import Permission, User
from django.core.exceptions import ImproperlyConfigured

from observatory_app.models import AuditRecord, Identity
from observatory_site.conf.environment import read_environment
from observatory_site.conf.sign_in import sign_in_settings
from observatory_site.sign_in import provider

THREE = {"ISSUER": "https://login.invalid/", "CLIENT_ID": "obs", "CLIENT_SECRET": "hush"}


def read(values):
    return sign_in_settings(read_environment(**{f"OBSERVATORY_OIDC_{name}": each for name, each in values.items()}))


@pytest.mark.parametrize(
    ("values", "error"),
    [
        ({"CLIENT_SECRET": "hush"}, "needs OBSERVATORY_OIDC_ISSUER and OBSERVATORY_OIDC_CLIENT_ID"),
        (THREE | {"CLIENT_SECRET": " "}, "needs OBSERVATORY_OIDC_CLIENT_SECRET"),
        ({"GROUPS": "ferry"}, "GROUPS is set, so sign-in also needs"),
        (THREE | {"ISSUER": "http://login.invalid"}, "must begin with https"),
        (THREE | {"ISSUER": "https://obs:hush@login.invalid"}, "the issuer alone"),
        (THREE | {"DOMAINS": "*.example.org"}, "whole domains"),
    ],
)
def test_bad_settings_are_named(values, error):
    with pytest.raises(ImproperlyConfigured, match=error) as refusal:
        read(values)

    assert "hush" not in str(refusal.value)


def test_only_the_settings_need_the_extra(monkeypatch):
    config = read(THREE | {"DOMAINS": "@Example.org, b.org"})
    assert (config.issuer, config.domains) == ("https://login.invalid", {"example.org", "b.org"})
    assert "hush" not in repr(config)

    monkeypatch.setitem(sys.modules, "authlib", None)

    assert read({}) is None
    with pytest.raises(ImproperlyConfigured, match="needs the extra oidc"):
        read(THREE)


def test_without_settings_nothing_offers_a_provider(client, db):
    assert "Sign in with" not in client.get("/login/").text + client.get("/admin/login/").text
    assert [client.post("/login/provider/").status_code, client.get("/login/callback/").status_code] == [404, 404]


def test_both_login_pages_offer_the_provider(client, config, monkeypatch):
    monkeypatch.setattr(provider, "begin", lambda *_: "https://login.invalid/start")

    assert all("Sign in with login.invalid" in client.get(path).text for path in ("/login/", "/admin/login/"))
    assert 'content="0; url=https://login.invalid/start"' in client.post("/login/provider/").text


def test_an_answer_that_this_browser_did_not_ask_for_is_refused(client, config):
    answer = client.get("/login/callback/", {"code": "c", "state": "s", "error": "call_this_number"})

    assert answer.status_code == 400 and "out of date" in answer.text and "call_this" not in answer.text


def test_an_operator_without_a_password_is_told_so(client, db):
    client.force_login(User.objects.create_user("ana"))

    assert "You have no password here" in client.get("/password/").text


def save(client, operator, **link):
    stored = Identity.objects.filter(operator=operator).first()
    link = {"id": stored.pk if stored else "", "issuer": "https://login.invalid", "basis": "operator", **link}
    fields = {"username": operator.username, "email": "new@example.org", "is_active": "on"}
    fields |= {"date_joined_0": "2026-01-01", "date_joined_1": "12:00"}
    fields |= {"identity-TOTAL_FORMS": 1, "identity-INITIAL_FORMS": int(bool(stored))}
    fields |= {f"identity-0-{name}": value for name, value in link.items()}
    return client.post(f"/admin/auth/user/{operator.pk}/change/", fields)


def test_a_superuser_links_a_subject_to_one_operator(admin_client, config):
    ana, bo = User.objects.create_user("ana"), User.objects.create_user("bo")

    assert save(admin_client, bo, subject="").status_code == save(admin_client, ana, subject="s1").status_code == 302
    assert "s1 at https://login.invalid" in AuditRecord.objects.latest("pk").details["sign-in link"]
    assert "linked to another operator" in save(admin_client, bo, subject="s1").text
    assert list(Identity.objects.values_list("operator", "issuer", "subject")) == [(ana.pk, config.issuer, "s1")]
    assert admin_client.post(f"/admin/auth/user/{ana.pk}/delete/", {"post": "yes"}).status_code == 302


def test_other_staff_see_a_link_but_change_neither_it_nor_the_address(client, config):
    kim, ana, bo = (User.objects.create_user(name, is_staff=name == "kim") for name in ("kim", "ana", "bo"))
    kim.user_permissions.set(Permission.objects.all())
    Identity.objects.create(operator=ana, issuer=config.issuer, subject="anas-subject")
    client.force_login(kim)

    assert "anas-subject" in client.get(f"/admin/auth/user/{ana.pk}/change/").text
    assert [save(client, each, subject="kims", DELETE="on").status_code for each in (ana, bo)] == [302, 302]
    assert list(Identity.objects.values_list("subject", flat=True)) == ["anas-subject"]
    assert not User.objects.exclude(email="").exists()
