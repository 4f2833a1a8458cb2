"""Works out which agents an operator may see. models/visibility.py holds their queries to that."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import AnonymousUser, Group, User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from observatory_app.access.keys import revoke_keys
from observatory_app.models import Agent, AgentLimit, ApiKey
from observatory_app.models.visibility import Visible, is_among, seeing_every_agent

_ACTOR = "a change of groups"


def agents_of(operator: User | AnonymousUser) -> Visible:
    """Their own limit and those of their groups add up. A group without a limit adds no agent."""
    if not operator.is_authenticated:
        return None
    limits = AgentLimit.objects.filter(Q(operator=operator) | Q(group__in=operator.groups.all()))
    # A limit without agents gives one row of nulls.
    rows = list(limits.values_list("agents", "agents__uuid"))
    return {pk: agent_id for pk, agent_id in rows if pk} if rows else None


def unlimited(operators: QuerySet[User]) -> QuerySet[User]:
    """It joins no table, because PostgreSQL could not lock the rows then."""
    limits = AgentLimit.objects.filter(Q(operator=OuterRef("pk")) | Q(group__user=OuterRef("pk")))
    return operators.exclude(Exists(limits))


def own_limit(holder: User | Group) -> list[Agent] | None:
    limit = AgentLimit.objects.filter(**_held_by(holder)).first() if holder.pk else None
    return list(limit.agents.all()) if limit else None


def set_limit(holder: User | Group, agents: Iterable[Agent] | None) -> None:
    """None lifts the limit. The caller then calls `revoke_keys_beyond_limits`, once all its changes are made."""
    if agents is None:
        AgentLimit.objects.filter(**_held_by(holder)).delete()
    else:
        AgentLimit.objects.get_or_create(**_held_by(holder))[0].agents.set(agents)


def describe_limit(agents: Iterable[Agent]) -> str:
    names = ", ".join(map(str, agents))
    return f"only {names}" if names else "no agent"


def revoke_keys_beyond_limits(actor: str) -> list[ApiKey]:
    """Whoever made a key may have kept a copy, which must not show them what their login no longer does."""
    with seeing_every_agent():
        keys = list(ApiKey.objects.filter(revoked_at=None, made_by__isnull=False).select_related("made_by"))
        visible = {maker.pk: agents_of(maker) for maker in {key.made_by for key in keys} if maker}
        beyond = [key.pk for key in keys if key.made_by and not is_among(key.agent_uuid, visible[key.made_by.pk])]
        return revoke_keys(ApiKey.objects.filter(pk__in=beyond), actor=actor) if beyond else []


def follow_membership(instance: User | Group, action: str, pk_set: set[int] | None, **_: Any) -> None:
    """Receives `m2m_changed`, so that it holds wherever an operator's groups are changed."""
    if action in ("pre_remove", "pre_clear"):
        own, other = ("user", "group") if isinstance(instance, User) else ("group", "user")
        ending = User.groups.through.objects.filter(**{own: instance})
        _keep_limited(ending if pk_set is None else ending.filter(**{f"{other}__in": pk_set}))
    elif action.startswith("post_"):
        _revoke_at_commit()


def follow_deleted_group(instance: Group, **_: Any) -> None:
    """Receives `pre_delete`."""
    _keep_limited(User.groups.through.objects.filter(group=instance))
    _revoke_at_commit()


def _keep_limited(ending_memberships: QuerySet[Any]) -> None:
    """Losing one's last limited group must not show every agent, so its members get a limit of their own."""
    for operator in ending_memberships.filter(group__agent_limit__isnull=False).values_list("user", flat=True):
        AgentLimit.objects.get_or_create(operator_id=operator)


def _revoke_at_commit() -> None:
    """An operator who moves to another group is in neither for a moment, which must cost them no key."""
    transaction.on_commit(lambda: revoke_keys_beyond_limits(_ACTOR))


def _held_by(holder: User | Group) -> dict[str, Any]:
    return {"operator" if isinstance(holder, User) else "group": holder}
