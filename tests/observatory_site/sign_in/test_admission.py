"""Who gets in, given what the provider says."""

import pytest
from django.contrib.auth.models import Group, User

from observatory_app.access.agent_limits import agents_of, set_limit
from observatory_app.models import AuditRecord, Identity
from observatory_site.sign_in.admission import operator_for
from observatory_site.sign_in.people import SignInFailed, read_person

ANA = {"email": "Ana@example.org", "email_verified": True}


@pytest.fixture
def sign_in(config):
    def sign_in(subject="s1", userinfo=None, config=config, **claims):
        return operator_for(read_person({"sub": subject, **claims}, userinfo or {}, config), config)

    return sign_in


def groups_of(operator):
    return set(operator.groups.values_list("name", flat=True))


@pytest.mark.parametrize(
    "claims",
    [
        {},
        {"preferred_username": "kim", "name": "kim"},
        {"email": "kim@elsewhere.org"},
        {"email": "ana@example.org", "email_verified": False},
        {"email": "ana@example.org", "email_verified": "false"},
        {"email": "ana@example.org", "userinfo": {"email": "eve@elsewhere.org", "email_verified": True}},
        *({"email": address, "email_verified": True} for address in ("a@lab.example.org", "a@badexample.org", "")),
        *({"email": address, "email_verified": True} for address in ("a@example.org@b.org", "\u212aim@elsewhere.org")),
        {"groups": ["Ferry", "ferry-crew", {"name": "ferry"}]},
        {"groups": "not-ferry"},
    ],
    ids=str,
)
def test_an_account_at_the_provider_is_not_enough(sign_in, claims):
    User.objects.create_user("kim", email="kim@elsewhere.org")
    User.objects.create_user("without-an-address")

    with pytest.raises(SignInFailed, match=r"not let in here.*your subject: s1"):
        sign_in(**claims)

    assert (User.objects.count(), Identity.objects.count()) == (2, 0)


def test_an_operator_is_linked_by_a_verified_address_and_then_known_by_subject(sign_in):
    ana = User.objects.create_user("ana", email="ANA@example.org")

    assert sign_in(**ANA) == sign_in(email="new@elsewhere.org") == ana
    with pytest.raises(SignInFailed, match="linked to another account"):
        sign_in("s2", **ANA)

    record = AuditRecord.objects.get()
    assert (record.actor, record.action, groups_of(ana)) == ("sign-in", "change_operator", set())
    assert record.details["sign-in link"] == "none → s1 at https://login.invalid, let in by being an operator"


def test_an_address_of_two_operators_links_neither(sign_in):
    for name in ("ana", "ana2"):
        User.objects.create_user(name, email="ana@example.org")

    with pytest.raises(SignInFailed, match="Several operators"):
        sign_in(**ANA)


@pytest.mark.parametrize(
    ("claims", "name"),
    [
        (ANA, "ana@example.org"),
        ({"userinfo": ANA | {"email_verified": "true"}}, "ana@example.org"),
        ({"groups": "ferry", "preferred_username": "<admin>"}, "admin-"),
    ],
)
def test_a_newcomer_starts_read_only_and_is_on_record(sign_in, claims, name):
    operator = sign_in(**claims)

    assert operator.username.startswith(name) and sign_in(**claims) == operator
    assert not (operator.is_staff or operator.is_superuser or operator.has_usable_password())
    assert {each.partition(".")[2][:5] for each in operator.get_all_permissions()} == {"view_"}
    record = AuditRecord.objects.get()
    assert (record.action, record.details["groups"]) == ("make_operator", "Read-only")
    assert record.details["sign-in link"].startswith("s1 at https://login.invalid, let in by a ")


@pytest.mark.parametrize("is_linked", [True, False])
def test_a_deactivated_operator_stays_out_whatever_would_let_them_in(sign_in, is_linked):
    sign_in(**ANA) if is_linked else User.objects.create_user("ana", email="ana@example.org")
    User.objects.update(is_active=False)

    with pytest.raises(SignInFailed, match="deactivated"):
        sign_in(groups=["ferry"], **ANA)

    assert User.objects.count() == 1


def test_whoever_has_left_their_group_or_domain_stays_out(sign_in, config):
    sign_in(groups=["ferry"], **ANA)
    sign_in("s2", email="bo@example.org", email_verified=True)

    with pytest.raises(SignInFailed, match="let in by a group"):
        sign_in(groups=["other"], **ANA)
    with pytest.raises(SignInFailed, match="let in by a group"):
        sign_in("s9", config=config._replace(issuer="https://new.invalid"), **ANA)
    with pytest.raises(SignInFailed, match="let in by your mail domain"):
        sign_in("s2", email="bo@elsewhere.org", email_verified=True)


def test_the_same_subject_at_another_issuer_is_somebody_else(sign_in, config):
    sign_in(**ANA)

    with pytest.raises(SignInFailed, match="not let in"):
        sign_in(config=config._replace(issuer="https://new.invalid"))


def test_a_private_google_account_does_not_prove_a_work_address(sign_in, config):
    google = config._replace(issuer="https://accounts.google.com")

    with pytest.raises(SignInFailed, match="no verified mail address"):
        sign_in(config=google, **ANA)
    assert sign_in(config=google, hd="example.org", **ANA).username == "ana@example.org"


def test_groups_follow_the_provider_but_keep_what_an_administrator_chose(sign_in):
    ferry, *_ = [Group.objects.create(name=name) for name in ("ferry", "bakery", "admins")]

    assert groups_of(sign_in(groups=["ferry", "admins"])) == {"Read-only", "ferry"}
    operator = sign_in(groups=["bakery"])
    assert groups_of(operator) == {"Read-only", "bakery"}
    assert AuditRecord.objects.latest("pk").details["groups"] == "+bakery, −ferry"
    operator.groups.set([ferry])
    assert groups_of(sign_in(groups=["bakery"])) == {"ferry"}


def test_where_some_are_limited_a_newcomer_without_a_group_of_ours_sees_no_agent(sign_in):
    assert agents_of(sign_in("s1", **ANA)) is None
    set_limit(Group.objects.create(name="Ferry, renamed"), [])
    assert agents_of(sign_in("s2", groups=["ferry"])) == {}
