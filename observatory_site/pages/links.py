"""The queries that carry a line of a prompt, or a provider, from one page to another."""

from urllib.parse import urlencode

# A longer text would make an address that proxies refuse.
_LINKED_BYTES = 1_500


def linkable(text: str) -> str:
    if len(text.encode()) <= _LINKED_BYTES:
        return text
    return text.encode()[:_LINKED_BYTES].decode(errors="ignore").rsplit(maxsplit=1)[0]


def fix_query(line: str, **filters: str) -> str:
    """Begins a replay of the turns that got the line, with the line ready to be corrected."""
    return urlencode({**filters, "context": linkable(line)})


def cut_query(provider_name: str) -> str:
    """Begins a replay of a provider's turns without it."""
    return urlencode({"providerName": provider_name, "without": provider_name})
