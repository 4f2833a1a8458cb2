"""Puts changes to operators, groups and prices on record, by comparing a row with what it was."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from django.contrib.auth.hashers import is_password_usable
from django.contrib.auth.models import Group, Permission, User
from django.db import transaction
from django.db.models import Model

from observatory_app.access.agent_limits import describe_limit, own_limit
from observatory_app.access.audit import Action, record_audit
from observatory_app.models import Price

# A row's values by their labels. It is empty for a row that is not stored.
Snapshot = dict[str, str | set[str]]

UNITS: dict[type[Model], str] = {User: "operator", Group: "group", Price: "price"}
_PASSWORD = "password"
_NONE = "none"


def snapshot(row: Model) -> Snapshot:
    """Reads the row as it is stored, whatever a form has done to this copy of it."""
    stored = row._meta.concrete_model._base_manager.filter(pk=row.pk).first()  # type: ignore[union-attr]
    if stored is None:
        return {}
    values: Snapshot = {
        str(field.verbose_name): _as_text(field.value_from_object(stored))
        for field in stored._meta.fields
        if not field.primary_key
    }
    for field in stored._meta.many_to_many:
        values[str(field.verbose_name)] = {_name_of(each) for each in getattr(stored, field.name).all()}
    if isinstance(stored, Group):
        values["members"] = {str(each) for each in stored.user_set.all()}
    if isinstance(stored, User | Group):
        agents = own_limit(stored)
        values["agent limit"] = "" if agents is None else describe_limit(agents)
    if isinstance(stored, User):
        values["sign-in link"] = str(getattr(stored, "identity", ""))
    # A login is not a change to the operator, nor is the form's rounding of when they joined.
    values.pop("last login", None)
    values.pop("date joined", None)
    return values


def audit_change(actor: str, row: Model, before: Snapshot, after: Snapshot) -> None:
    if before == after:
        return
    unit = next(unit for model, unit in UNITS.items() if isinstance(row, model))
    if before and after:
        verb, details = "change", {name: _change(name, before[name], new) for name, new in after.items()}
    else:
        verb, details = "make" if after else "delete", _summary(before or after)
    details = {unit: str(row), **{name: text for name, text in details.items() if text}}
    record_audit(actor, Action(f"{verb}_{unit}"), agent=None, rows=1, unit=unit, details=details)


@contextmanager
def change_on_record(actor: str, row: Model) -> Iterator[None]:
    """What the block does to the row is committed together with its record."""
    with transaction.atomic():
        before = snapshot(row)
        yield
        audit_change(actor, row, before, snapshot(row))


def _change(name: str, old: str | set[str], new: str | set[str]) -> str:
    if old == new:
        return ""
    if name == _PASSWORD:
        return "changed" if is_password_usable(str(new)) else "removed"
    if isinstance(old, set) and isinstance(new, set):
        return ", ".join([*(f"+{each}" for each in sorted(new - old)), *(f"−{each}" for each in sorted(old - new))])
    return f"{old or _NONE} → {new or _NONE}"


def _summary(values: Snapshot) -> dict[str, str]:
    """The password's hash is left out, and so is what the record says anyway: the row's name."""
    return {
        name: ", ".join(sorted(value)) if isinstance(value, set) else value
        for name, value in values.items()
        if name not in (_PASSWORD, "username", "name", "model")
    }


def _name_of(related: Model) -> str:
    return related.codename if isinstance(related, Permission) else str(related)


def _as_text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    return "" if value is None else str(value)
