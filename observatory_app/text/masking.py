"""Finds secrets by the key that they are stored under and by their shape, and masks them."""

import json
import re
from typing import Any

from django.conf import settings

from observatory_app.text.edits import Edit, in_order
from observatory_app.text.secret_rules import PATTERNS, kind_of_key, looks_like_credential, may_hold_secret

MASK = "[masked]"
# A shorter secret is masked only under its key, because elsewhere it may be an ordinary word.
SPREADS_FROM_CHARS = 8


class Masker:
    """Masks one turn. Call `mask_by_key` first, because it collects the secrets that `edits` then looks for."""

    def __init__(self) -> None:
        self.secrets: set[str] = set()
        self._extra_keys: tuple[str, ...] = settings.OBSERVATORY_MASK_KEYS
        self._extra_patterns: list[re.Pattern[str]] = settings.OBSERVATORY_MASK_PATTERNS

    def mask_by_key(self, value: Any) -> None:
        """Masks the values under secret keys, in place."""
        if isinstance(value, list):
            if len(value) == 2 and isinstance(value[1], str) and self._is_header(value[0]):
                value[1] = self._mask_whole(value[1])
            for item in value:
                if isinstance(item, (dict, list)):
                    self.mask_by_key(item)
        elif isinstance(value, dict):
            if "value" in value and self._declares_secret(value):
                value["value"] = self._mask_whole(value["value"])
            for key, item in value.items():
                kind = kind_of_key(key, self._extra_keys)
                if kind == "secret" or (kind == "token" and isinstance(item, str) and looks_like_credential(key, item)):
                    value[key] = self._mask_whole(item)
                elif isinstance(item, (dict, list)):
                    self.mask_by_key(item)

    def finds_nothing_in(self, turn: Any) -> bool:
        """Tells whether masking can be skipped.

        Checking all of a turn's texts at once is much cheaper than editing each, and most turns hold no secret.
        """
        if self.secrets or self._extra_patterns:
            return False
        texts: set[str] = set()
        _gather_texts(turn, texts)
        # ASCII texts are joined separately.
        # One other character would widen the string, which then needs encoding again.
        plain = set(filter(str.isascii, texts))
        return not may_hold_secret("\0".join(plain)) and not any(map(may_hold_secret, texts - plain))

    def edits(self, text: str) -> list[Edit]:
        patterns = PATTERNS + self._extra_patterns if may_hold_secret(text) else self._extra_patterns
        if not patterns and not self.secrets:
            return []
        spans = [found.span(found.lastindex or 0) for pattern in patterns for found in pattern.finditer(text)]
        for secret in self.secrets:
            at = text.find(secret)
            while at >= 0:
                spans.append((at, at + len(secret)))
                at = text.find(secret, at + len(secret))
        return in_order(Edit(start, end, MASK) for start, end in spans if start < end)

    def _is_header(self, name: object) -> bool:
        """Accepts the name in a pair like ["Authorization", "…"], but not in a list like ["secret", "plan"]."""
        if not isinstance(name, str) or " " in name or kind_of_key(name, self._extra_keys) != "secret":
            return False
        return not name.isalpha() or name.lower() in ("authorization", "cookie")

    def _declares_secret(self, setting: dict[str, Any]) -> bool:
        name = setting.get("name", setting.get("key"))
        has_secret_name = isinstance(name, str) and kind_of_key(name, self._extra_keys) == "secret"
        return has_secret_name or setting.get("secret") in (True, "true")

    def _mask_whole(self, value: Any) -> Any:
        if value is None or isinstance(value, bool) or value in ("", MASK):
            return value
        if isinstance(value, list):
            return [self._mask_whole(item) for item in value]
        if isinstance(value, dict):
            # A dict with a "value" is an elizaOS setting.
            # Its name and descriptions are not secret, and masking them would also remove them from the prompts.
            described = ("name", "description", "usageDescription") if "value" in value else ()
            return {key: item if key in described else self._mask_whole(item) for key, item in value.items()}
        text = str(value)
        without_scheme = re.sub(r"^(?i:bearer|basic|token|bot) +", "", text)
        spellings = (text, without_scheme, json.dumps(text, ensure_ascii=False)[1:-1])
        self.secrets.update(spelling for spelling in spellings if len(spelling) >= SPREADS_FROM_CHARS)
        return MASK


def _gather_texts(container: dict[str, Any] | list[Any], texts: set[str]) -> None:
    if isinstance(container, dict):
        texts.update(container)
    for item in container.values() if isinstance(container, dict) else container:
        if isinstance(item, str):
            texts.add(item)
        elif isinstance(item, (dict, list)):
            _gather_texts(item, texts)
