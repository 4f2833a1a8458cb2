"""Reads the range of a reply that a request asks about."""

import re
from collections.abc import Mapping

from observatory_app.text.patterns import Span


class BadRange(ValueError):
    """Its arguments are the parameter and the cause."""


def parse_range(query: Mapping[str, str], reply: str) -> Span | None:
    if not (query.get("start") or query.get("end")):
        return None
    for name in ("start", "end"):
        if not re.fullmatch("[0-9]{1,9}", query.get(name, "")):
            raise BadRange(name, "must be a whole number: a range needs both start and end")
    start, end = int(query["start"]), int(query["end"])
    if not start < end <= len(reply):
        raise BadRange("end", f"must be after start, and at most {len(reply)}, the length of the reply")
    return start, end
