"""Speeds up filters that match few rows. Asked for the newest first, SQLite would walk past all the other rows."""

from typing import Any, TypeVar

from django.db.models import Model, QuerySet

M = TypeVar("M", bound=Model)

# With more candidates than this, walking the newest rows fills a page sooner than listing every candidate.
FEW = 1_000


def shortlisted(rows: QuerySet[M], *candidates: QuerySet[Any]) -> QuerySet[M]:
    """Narrows `rows` to the candidates if those are few, and otherwise returns `rows` itself.

    The candidates must share their primary keys and timestamps with `rows`.
    """
    found = [row for each in candidates for row in each.values_list("pk", "timestamp")[: FEW + 1]]
    if len(found) > FEW:
        return rows
    # Filtering by the timestamps too lets every index that ends in `timestamp` jump straight to the rows.
    return rows.filter(pk__in=[pk for pk, _ in found], timestamp__in=[time for _, time in found])
