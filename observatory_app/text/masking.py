"""Masks the secrets of one turn, wherever in it they recur."""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any

from django.conf import settings

from observatory_app.text import limits
from observatory_app.text.edits import Edit, apply_edits, in_order
from observatory_app.text.patterns import Phrases, Span
from observatory_app.text.secrets.in_text import find_secrets
from observatory_app.text.secrets.key_names import KeyKind, is_variable, kind_of_key
from observatory_app.text.secrets.labels import PASSWORD
from observatory_app.text.secrets.own_patterns import find_own_pattern
from observatory_app.text.secrets.seed_phrases import find_seed_phrases
from observatory_app.text.secrets.values import (
    PHRASE_WORDS,
    is_coin,
    is_generated,
    is_message,
    is_name,
    is_path,
    is_placeholder,
    is_words,
    looks_random,
    names_a_secret,
    refers_elsewhere,
)

MASK = "[masked]"
# A shorter secret is masked only where it was found, because elsewhere it may be an ordinary word.
SPREADS_FROM_CHARS = 8
_SECRET_KINDS = (KeyKind.DOUBTFUL, KeyKind.SECRET, KeyKind.PASSWORD)
_VALUE_DECIDES = (KeyKind.TOKEN, KeyKind.KEY)
# A tool that drives a browser names a form's field by one of these, and gives what to type under one of those.
_FORM_FIELD_NAMES = ("selector", "locator", "xpath", "element", "field", "label", "placeholder", "target", "type")
_TYPED = {"text", "value", "keys", "input"}
_PASSWORD_FIELD = re.compile(rf"{PASSWORD}|(?i:\bpass\b|api[_ -]?key)")
_SCHEMA_WORDS = {"type", "anyOf", "$ref", "items", "title", "description", "format", "minLength", "maxLength"}
_SCHEME = re.compile(r"^(?i:bearer|basic|token|bot) +")
_COIN_NAME_CHARS = 12


class Masker:
    """Call `mask_by_key` and then `scan` on the whole turn first. They collect the secrets that `edits` looks for."""

    def __init__(self) -> None:
        self.secrets: set[str] = set()
        self._own_keys = (settings.OBSERVATORY_MASK_KEYS, settings.OBSERVATORY_UNMASKED_KEYS)
        self._own_patterns: list[re.Pattern[str]] = settings.OBSERVATORY_MASK_PATTERNS
        self._phrases: Phrases | None = None
        self._found: dict[str, list[Span]] = {}

    def mask_by_key(self, value: Any) -> None:
        """Masks the values under secret keys, in place."""
        if isinstance(value, list):
            self._mask_list(value)
        elif isinstance(value, dict):
            if "value" in value and (kind := self._declared_kind(value)):
                value["value"] = self._mask_whole(value["value"], kind)
            if not value.keys().isdisjoint(_FORM_FIELD_NAMES) and _is_password_field(value):
                value |= {name: self._mask_whole(value[name], KeyKind.SECRET) for name in value.keys() & _TYPED}
            for key, item in value.items():
                kind = kind_of_key(key, *self._own_keys)
                if kind in _SECRET_KINDS or (kind in _VALUE_DECIDES and _is_credential(key, item, kind)):
                    value[key] = self._mask_whole(item, kind)
                elif key == "properties" and isinstance(item, dict):
                    # A schema's field may be called `password`, and masking its type would make the schema invalid.
                    self.mask_by_key(rest := {name: each for name, each in item.items() if not _only_describes(each)})
                    item |= rest
                elif isinstance(item, (dict, list)):
                    self.mask_by_key(item)

    def scan(self, texts: Collection[str]) -> bool:
        """Collects the secrets in these texts, and says whether there is anything to mask."""
        # Most turns hold no secret, and one look at all their texts is much cheaper than a look at each.
        if self._own_patterns or any(find_secrets("\n\0\n".join(texts))):
            for text in texts:
                for start, end in self._find(text):
                    if _spreads_from_text(secret := text[start:end]):
                        self._learn(secret)
        return bool(self.secrets) or any(self._found.values())

    def edits(self, text: str) -> list[Edit]:
        spans = self._find(text)
        if self.secrets and len(text) >= SPREADS_FROM_CHARS:
            self._phrases = self._phrases or Phrases(self.secrets)
            spans = [*spans, *self._phrases.spans(text)]
        return in_order(Edit(start, end, MASK) for start, end in spans)

    def learn(self, secrets: Iterable[str]) -> None:
        """Takes in secrets that were found elsewhere."""
        for secret in secrets:
            self._learn(secret)

    def _find(self, text: str) -> list[Span]:
        if text not in self._found:
            own = (span for each in self._own_patterns for span in find_own_pattern(each.pattern, text))
            spans = (*find_secrets(text), *own)
            self._found[text] = [(start, end) for start, end in spans if start < end and text[start:end] != MASK]
        return self._found[text]

    def _learn(self, secret: str) -> None:
        bare = _SCHEME.sub("", secret)
        spellings = {secret, bare, json.dumps(secret, ensure_ascii=False)[1:-1]}
        if re.fullmatch(r"(?:0[xX])?[0-9a-fA-F]{32,}", secret):
            digits = secret.lower().removeprefix("0x")
            spellings |= {prefix + each for prefix in ("", "0x") for each in (digits, digits.upper())}
        self.secrets.update(each for each in spellings if len(each) >= SPREADS_FROM_CHARS and MASK not in each)
        self._phrases = None

    def _mask_list(self, items: list[Any]) -> None:
        if len(items) == 2 and isinstance(items[1], str) and (kind := self._header_kind(items[0])):
            items[1] = self._mask_whole(items[1], kind)
        elif len(items) in range(12, 25, 3) and any(find_seed_phrases(" ".join(filter(_is_word, items)))):
            items[:] = [MASK] * len(items)
        elif all(isinstance(item, str) for item in items) and any(item.startswith("-") for item in items[1:]):
            self._mask_command(items)
        for item in items:
            if isinstance(item, (dict, list)):
                self.mask_by_key(item)

    def _mask_command(self, words: list[str]) -> None:
        """A command may be given as the list of its words, which show a secret only when they are read together."""
        line = " ".join(words)
        for secret in {line[start:end] for start, end in self._find(line)}:
            words[1:] = [word.removesuffix(secret) + MASK if word.endswith(secret) else word for word in words[1:]]
            if _spreads_from_text(secret):
                self._learn(secret)

    def _header_kind(self, name: object) -> KeyKind | None:
        """Accepts the name in a pair like ["Authorization", "…"], but not in a list like ["secret", "plan"]."""
        if (
            not isinstance(name, str)
            or " " in name
            or (name.isalpha() and name.lower() not in ("authorization", "cookie"))
        ):
            return None
        return self._secret_kind(name)

    def _declared_kind(self, setting: dict[str, Any]) -> KeyKind | None:
        kind = self._secret_kind(setting.get("name", setting.get("key")))
        return kind or (KeyKind.SECRET if setting.get("secret") in (True, "true") else None)

    def _secret_kind(self, key: object) -> KeyKind | None:
        kind = kind_of_key(key, *self._own_keys) if isinstance(key, str) else None
        return kind if kind in _SECRET_KINDS else None

    def _mask_whole(self, value: Any, kind: KeyKind) -> Any:
        if value is None or isinstance(value, bool) or value in ("", MASK):
            return value
        if isinstance(value, list):
            # The words of a phrase are no secret one by one.
            return [self._mask_whole(item, KeyKind.SECRET if kind is KeyKind.PASSWORD else kind) for item in value]
        if isinstance(value, dict):
            return {key: self._mask_member(key, item, value, kind) for key, item in value.items()}
        text = str(value)
        if is_path(text) or is_message(text) or (kind is KeyKind.DOUBTFUL and _is_outcome(value)):
            return value
        if _spreads(text, kind):
            self._learn(text)
        return MASK

    def _mask_member(self, key: str, item: Any, within: dict[str, Any], kind: KeyKind) -> Any:
        # A dict with a "value" is an elizaOS setting, whose name and descriptions recur in the prompts.
        is_description = "value" in within and key in ("name", "description", "usageDescription")
        if is_description or kind_of_key(key, *self._own_keys) is KeyKind.PUBLIC:
            self.mask_by_key(item)
            return item
        return self._mask_whole(item, self._secret_kind(key) or kind)


def secrets_in(text: str) -> list[Edit]:
    """Returns the edits that mask a text that stands alone, such as a note."""
    masker = Masker()
    return masker.edits(text) if masker.scan([text]) else []


def mask_text(text: str) -> str:
    return apply_edits(text, secrets_in(text))


def _is_word(value: object) -> bool:
    return isinstance(value, str) and value.isalpha()


def _is_password_field(action: dict[str, Any]) -> bool:
    names = (action.get(name) for name in _FORM_FIELD_NAMES)
    return any(
        isinstance(name, str) and len(name) < limits.NAME_CHARS and _PASSWORD_FIELD.search(name) for name in names
    )


def _only_describes(field: object) -> bool:
    given = {name for name, each in field.items() if each is not None} if isinstance(field, dict) else set()
    return given <= _SCHEMA_WORDS and bool(given & {"type", "anyOf", "$ref"})


def _is_outcome(value: object) -> bool:
    """Under `pass` there may be a count of tests or their result."""
    return is_placeholder(str(value)) or (isinstance(value, int | float) and abs(value) < 1_000)


def _is_credential(key: str, value: object, kind: KeyKind) -> bool:
    if not isinstance(value, str) or " " in value or (kind is KeyKind.TOKEN and is_coin(value)):
        return False
    if kind is KeyKind.KEY:
        return is_generated(value) or (is_variable(key) and not is_words(value) and not refers_elsewhere(value))
    return (is_variable(key) and "_" in key) or (len(value) > _COIN_NAME_CHARS and not is_words(value))


def _spreads_from_text(secret: str) -> bool:
    """A label in a text may mislead, so a value that could be a name or a phrase is masked only where it stands."""
    if " " in secret:
        return len(secret.split()) >= PHRASE_WORDS or secret.startswith("-----")
    is_only_words = is_name(secret) and not any(map(str.isdigit, secret))
    return not (is_only_words or is_words(secret) or names_a_secret(secret) or refers_elsewhere(secret))


def _spreads(secret: str, kind: KeyKind) -> bool:
    """Says whether it is also masked in the rest of the turn, where an ordinary word would ruin the reply."""
    if kind is KeyKind.DOUBTFUL:
        return looks_random(_SCHEME.sub("", secret).partition("; ")[0])
    is_ordinary = is_words(secret) and secret.replace(" ", "").isalpha() and len(secret.split()) < PHRASE_WORDS
    return kind is KeyKind.PASSWORD or not is_ordinary
