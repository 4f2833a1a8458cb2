import re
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
