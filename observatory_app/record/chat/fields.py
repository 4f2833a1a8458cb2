"""The libraries name the same field in several ways."""

import json
from typing import Any

from observatory_app.text import limits


def first(source: Any, *names: str) -> Any:
    """Returns the first of these fields that is not null. A dot leads into an object."""
    for name in names if isinstance(source, dict) else ():
        outer, dot, rest = name.partition(".")
        value = first(source.get(outer), rest) if dot else source.get(name)
        if value is not None:
            return value
    return None


def first_name(source: Any, *names: str) -> str | None:
    value = first(source, *names)
    return None if value in (None, "") else as_text(value)[: limits.NAME_CHARS]


def as_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
