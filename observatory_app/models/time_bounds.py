"""Tells SQLite that a period holds most turns.

Recent versions take two bounds to leave next to none. They would then walk a whole period by the narrowest index, even
if the query also names a user, a room or a release that has its own.
"""

from typing import Any

from django.db.models import Field


class _Likely:
    def as_sqlite(self: Any, compiler: Any, connection: Any) -> tuple[str, Any]:
        sql, params = self.as_sql(compiler, connection)
        return f"likely({sql})", params


def mark_bounds_as_likely(field: "Field[Any, Any]") -> None:
    for name in ("gt", "gte", "lt", "lte"):
        usual: Any = field.get_lookup(name)
        field.register_lookup(type(f"Likely{usual.__name__}", (_Likely, usual), {}))
