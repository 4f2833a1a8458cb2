"""Decides which operator a person is, if any."""

import re
import secrets

from django.contrib.auth.models import Group, User
from django.db import IntegrityError, transaction

from observatory_app.access.agent_limits import set_limit
from observatory_app.access.changes import audit_change, change_on_record, snapshot
from observatory_app.models import AgentLimit, Identity
from observatory_site.conf.sign_in import SignInSettings
from observatory_site.server.setup import READ_ONLY_GROUP, ensure_read_only_group
from observatory_site.sign_in.people import Person, SignInFailed

_ACTOR = "sign-in"
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9@.+_-]+")
_LONGEST_NAME = 150

Basis = Identity.Basis


def operator_for(person: Person, config: SignInSettings) -> User:
    """Links or makes the operator if need be. A refusal changes nothing."""
    try:
        with transaction.atomic():
            known = User.objects.filter(identity__issuer=config.issuer, identity__subject=person.subject).first()
            operator = known or _by_address(person, config)
            return _let_back_in(operator, person, config) if operator else _admit(person, config)
    except IntegrityError:
        raise SignInFailed("Another sign-in changed this operator at the same moment. Try again.", 409) from None


def _by_address(person: Person, config: SignInSettings) -> User | None:
    holders = list(User.objects.filter(email__iexact=person.address).select_for_update()) if person.address else []
    if len(holders) > 1:
        raise _refusal(person, "Several operators have your mail address.")
    # An address can pass to somebody else, so it never replaces a link.
    if Identity.objects.filter(operator__in=holders, issuer=config.issuer).exclude(subject="").exists():
        raise _refusal(person, "The operator with your mail address is linked to another account at the provider.")
    return holders[0] if holders else None


def _let_back_in(operator: User, person: Person, config: SignInSettings) -> User:
    identity = Identity.objects.filter(operator=operator).first() or Identity(operator=operator)
    if not operator.is_active:
        raise SignInFailed("Your operator is deactivated. An administrator can activate it.")
    # The domain does not stand in for a group, since leaving a team's group would then lift that team's limits.
    if identity.basis == Basis.GROUP and not person.groups:
        raise SignInFailed("You were let in by a group at the provider, and are no longer in one that is let in.")
    if identity.basis == Basis.DOMAIN and not _basis_for(person, config):
        raise SignInFailed("You were let in by your mail domain, and no longer have a verified address that is let in.")
    with change_on_record(_ACTOR, operator):
        _link(identity, person, config)
    return operator


def _admit(person: Person, config: SignInSettings) -> User:
    basis = _basis_for(person, config)
    if not basis:
        unverified = "" if person.address else " The provider gave no verified mail address for it."
        raise _refusal(person, f"Your account at the provider is not let in here.{unverified}")
    ensure_read_only_group()
    operator = User.objects.create_user(_free_name(person), email=person.address)
    operator.groups.add(Group.objects.get(name=READ_ONLY_GROUP))
    _link(Identity(operator=operator, basis=basis), person, config)
    # Where some are limited, a renamed group or a deleted operator must not open every agent to a newcomer.
    if AgentLimit.objects.exists() and not operator.groups.exclude(name=READ_ONLY_GROUP).exists():
        set_limit(operator, [])
    audit_change(_ACTOR, operator, {}, snapshot(operator))
    return operator


def _basis_for(person: Person, config: SignInSettings) -> Basis | None:
    if person.groups:
        return Basis.GROUP
    return Basis.DOMAIN if person.address.partition("@")[2] in config.domains else None


def _link(identity: Identity, person: Person, config: SignInSettings) -> None:
    if identity.basis != Basis.OPERATOR:
        # Only what has changed at the provider is followed, so that an administrator's own choices stay.
        before, namesakes = set(identity.groups), Group.objects.exclude(name=READ_ONLY_GROUP)
        identity.operator.groups.remove(*namesakes.filter(name__in=before - person.groups))
        identity.operator.groups.add(*namesakes.filter(name__in=person.groups - before))
        identity.groups = sorted(person.groups)
    identity.issuer, identity.subject = config.issuer, person.subject
    identity.save()


def _free_name(person: Person) -> str:
    """A name that the person chose gets an ending, so that it cannot pass for another's in the audit log."""
    name = _NOT_IN_A_NAME.sub("-", person.address or person.nickname).strip("-") or "operator"
    if name == person.address and len(name) <= _LONGEST_NAME and not User.objects.filter(username=name).exists():
        return name
    return f"{name[:100]}-{secrets.token_hex(3)}"


def _refusal(person: Person, cause: str) -> SignInFailed:
    return SignInFailed(f"{cause} An administrator can link you to an operator by your subject: {person.subject}")
