"""Copies any value as plain JSON data, marking what JSON cannot hold. It neither raises nor changes the value."""

import dataclasses
import datetime
import json
import math
from collections import deque
from collections.abc import Iterable, Mapping
from copy import deepcopy
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from observatory_client._attachments import without_data_urls
from observatory_client._log import describe

_MAX_DEPTH = 40
_MAX_ITEMS = 200_000
# The server reads numbers of up to 4,300 digits, which is a little over this many bits.
_MAX_BITS = 14_000


def snapshot(value: object) -> Any:
    return _Walk().copy(value)


def snapshot_dict(value: object) -> dict[str, Any] | None:
    copy = snapshot(value)
    return copy if copy is None or isinstance(copy, dict) else {"value": copy}


def as_text(value: object) -> str:
    copy = "" if value is None else snapshot(value)
    return copy if isinstance(copy, str) else json.dumps(copy, ensure_ascii=False)


def is_given(value: object) -> bool:
    """The model SDKs mark an argument that is left out with an object of one of these classes."""
    return type(value).__name__ not in ("NotGiven", "Omit")


def fields_of(value: Any) -> Any:
    """Returns a copy of the fields of a pydantic model or a dict, and None for anything else."""
    if isinstance(value, dict):
        return deepcopy(value)
    if hasattr(type(value), "__pydantic_serializer__"):
        # The SDKs build their objects without validation, and pydantic would warn of that in the agent's log.
        return value.model_dump(warnings=False)
    return value.model_dump() if hasattr(type(value), "model_dump") else None


class _Walk:
    def __init__(self) -> None:
        self._ancestors: set[int] = set()
        self._items_left = _MAX_ITEMS

    def copy(self, value: object) -> Any:
        self._items_left -= 1
        if value is None or type(value) is bool:
            return value
        if type(value) is str:
            return without_data_urls(value)
        if id(value) in self._ancestors:
            return "[circular]"
        if len(self._ancestors) >= _MAX_DEPTH:
            return "[too deep]"
        self._ancestors.add(id(value))
        try:
            return self._convert(value)
        except Exception as error:
            return f"[unreadable: {describe(error)}]"
        finally:
            self._ancestors.discard(id(value))

    def _convert(self, value: Any) -> Any:
        match value:
            case Enum():
                return self.copy(value.value)
            case int():
                return int(value) if value.bit_length() <= _MAX_BITS else f"[integer of {value.bit_length()} bits]"
            case float():
                return float(value) if math.isfinite(value) else json.dumps(value)
            case str() | UUID() | Decimal() | PurePath() | datetime.timedelta():
                return str(value)
            case datetime.date() | datetime.time():
                return value.isoformat()
            case bytes() | bytearray() | memoryview():
                return f"[{len(value)} bytes]"
            case Mapping():
                return self._fields(list(value.items()))
            case list() | tuple() | set() | frozenset() | deque():
                items = [self.copy(item) for item in list(value) if self._items_left > 0]
                return items if len(items) >= len(value) else [*items, "[too many items]"]
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return self._fields((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
        # This covers pydantic models, and with them the responses of most model libraries.
        if hasattr(type(value), "model_dump"):
            return self.copy(fields_of(value))
        # Other objects are not iterated or printed, which could use up a generator, run a query or show a credential.
        return f"[{type(value).__name__}]"

    def _fields(self, items: Iterable[tuple[object, object]]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for key, item in items:
            if self._items_left <= 0:
                return fields | {"…": "[too many items]"}
            if is_given(item):
                fields[str(self.copy(key))] = self.copy(item)
        return fields
