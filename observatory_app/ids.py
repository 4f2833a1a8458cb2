import re
from collections import Counter
from collections.abc import Mapping
from uuid import UUID

ID_PATTERN = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_ID = re.compile(ID_PATTERN)


def parse_id(value: object) -> UUID:
    """Accepts any 8-4-4-4-12 hex digits, because elizaOS ids are not RFC UUIDs."""
    if isinstance(value, UUID):
        return value
    if not isinstance(value, str) or not _ID.fullmatch(value):
        raise ValueError("must be an id of 8-4-4-4-12 hex digits")
    return UUID(value)


def id_or_none(value: object) -> UUID | None:
    try:
        return parse_id(value)
    except ValueError:
        return None


def id_text(value: UUID | None) -> str | None:
    return None if value is None else str(value)


def told_apart(names: Mapping[str, str]) -> list[tuple[str, str]]:
    """Pairs each id with its name for a menu, in order. The id is added to a name that is not enough to choose by."""
    uses = Counter(names.values())
    labels = {key: name if name and uses[name] == 1 else f"{name} {key}".strip() for key, name in names.items()}
    return sorted(labels.items(), key=lambda pair: pair[1].casefold())
