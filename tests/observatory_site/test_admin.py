import re

import pytest
from django.contrib.auth.models import User

from tests.observatory_site.pages.support import Page, operator_client, visit

USERS = "/admin/auth/user/"
KEPT = {"username": "admin", "date_joined_0": "2026-01-01", "date_joined_1": "00:00"}
WAYS_OUT = [
    ("{}/change/", {**KEPT, "is_active": "on", "is_staff": "on"}),
    ("{}/change/", {**KEPT, "is_active": "on", "is_superuser": "on"}),
    ("{}/change/", {**KEPT, "is_staff": "on", "is_superuser": "on"}),
    ("{}/delete/", {"post": "yes"}),
    ("", {"action": "delete_selected", "post": "yes"}),
    ("{}/password/", {"usable_password": "false", "unset-password": "1"}),
]


def can_administer(name):
    user = User.objects.filter(username=name, is_active=True, is_staff=True, is_superuser=True).first()
    return bool(user and user.has_usable_password())


@pytest.mark.parametrize(("path", "fields"), WAYS_OUT)
def test_the_last_administrator_cannot_lock_everyone_out(admin_user, admin_client, path, fields):
    def try_it():
        return admin_client.post(
            USERS + path.format(admin_user.pk), {**fields, "_selected_action": admin_user.pk}, follow=True
        )

    refused = Page(try_it())

    assert "that would leave no administrator who can log in" in refused and "success" not in refused.text.lower()
    assert can_administer("admin")
    operator_client("kim")
    try_it()
    assert not can_administer("admin")


def test_the_list_of_operators_shows_who_can_administer(admin_client):
    User.objects.create_superuser("kim", is_active=False)

    page = visit(admin_client, USERS, q="kim")

    assert re.findall(r'field-(is_\w+)"><img [^>]*alt="(\w+)"', page.html) == [
        ("is_active", "False"),
        ("is_staff", "True"),
        ("is_superuser", "True"),
    ]


def test_failed_logins_are_listed_only_when_there_are_some(admin_client, client):
    index = visit(admin_client, "/admin/")
    assert "Axes" not in index and "Access" not in index

    client.post("/login/", {"username": "admin", "password": "wrong"})

    index = visit(admin_client, "/admin/")
    assert "Failed logins Model name Add link Change or view list link Access attempts" in index and "logs" not in index
    assert "4 Attempt Remaining" in visit(admin_client, index.links["Access attempts"])
