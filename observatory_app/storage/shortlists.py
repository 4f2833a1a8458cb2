"""Listing the few rows of a rare kind. Asked for the newest first, SQLite would walk past all the others."""

from typing import Any, TypeVar

from django.db.models import Model, QuerySet

M = TypeVar("M", bound=Model)

# Past this many, walking the newest rows fills a page sooner than listing every candidate.
FEW = 1_000


def shortlisted(rows: QuerySet[M], candidates: QuerySet[Any]) -> QuerySet[M]:
    """Narrow `rows` to the candidates, which share their key and time, if those are few; else leave them be."""
    found = list(candidates.values_list("pk", "timestamp")[: FEW + 1])
    if len(found) > FEW:
        return rows
    # The times let every index that ends in `timestamp` jump straight to them.
    return rows.filter(pk__in=[pk for pk, _ in found], timestamp__in=[time for _, time in found])
