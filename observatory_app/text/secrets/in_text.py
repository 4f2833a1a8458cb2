"""Finds secrets in free text: by their own look, or by the label before them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from observatory_app.text.patterns import PatternSet, Span, linear_pattern
from observatory_app.text.secrets import seed_phrases, wallet_keys
from observatory_app.text.secrets.values import is_coin, is_placeholder, is_words, looks_random, refers_elsewhere


class Rule(NamedTuple):
    # Only a text that holds this pattern is handed to `find`.
    pattern: str
    find: Callable[[str], Iterator[Span]]


def _rule(pattern: str, is_secret: Callable[[str], bool] = lambda _: True) -> Rule:
    """The last group that took part in a match is the secret, if `is_secret` agrees."""
    compiled: Any = linear_pattern(pattern)

    def find(text: str) -> Iterator[Span]:
        for found in compiled.finditer(text):
            if is_secret(found[group := found.lastindex or 0]):
                yield found.span(group)

    return Rule(pattern, find)


def _is_a_value(value: str) -> bool:
    return not (is_placeholder(value) or refers_elsewhere(value))


def _is_a_password(value: str) -> bool:
    return len(value) >= 6 and not value.isalpha() and _is_a_value(value)


def _is_a_token(value: str) -> bool:
    return len(value) > 12 and looks_random(value) and not is_coin(value)


# An escaped line break ends in a letter, and so hides the start of the word after it.
_START = r"(?:\b|\\n)"
_BASE58 = "[1-9A-HJ-NP-Za-km-z]"
_QUOTE = r"""\\*["']"""
_QUOTED = r"""\\*"((?:[^"\\\n]|\\[^"\\\n])+)|\\*'([^'\\\n]+)"""
_MARKUP = r"""[ \t*`"'\\]*"""
_SIGN = rf"{_MARKUP}[:=：]"
_AFTER_SIGN = r"""(?:[\s*`"']|\\+["n])*"""
_BARE = r"""([^\s"'`\\]*[^\s"'`\\.,;:*)。，])"""
_TOKEN_CHARS = r"([A-Za-z0-9._~+/=:-]*[A-Za-z0-9_+/=(\[])"
_PASSWORD = (
    r"(?i:pass(?:word|wd|phrase|code|wort)|\bpwd?|contraseña|senha|mot de passe|пароль|密码|密碼|パスワード|비밀번호)"
)
_API_KEY = (
    r"(?i:api[_ -]?(?:key|secret)|secret(?:[_ -]?(?:access[_ -]?)?key)?|priv(?:ate)?[_ -]?key"
    r"|(?:api|access|auth|bot|refresh|session)[_ -]?token)"
)
_VARIABLE = r"(?:_API_KEY|_SECRET|_SECRET_KEY|_PASSWORD|PRIVATE_KEY|MNEMONIC|_SEED|SEED_PHRASE)="

_BY_LOOK = (
    _rule(rf"{_START}(sk-[A-Za-z0-9_-]{{16,}})", lambda value: not is_words(value)),
    _rule(
        rf"{_START}((?:[sr]k_live|[sr]k_test|gsk|hf|gh[pousr]|github_pat|obs|npm)_[A-Za-z0-9_]{{20,}}"
        r"|(?:xox[abeprs]|xai|glpat)-[A-Za-z0-9_-]{20,})",
        lambda value: not is_words(value),
    ),
    _rule(rf"{_START}((?:AKIA|ASIA)[A-Z0-9]{{16}}\b|AIza[A-Za-z0-9_-]{{35}})"),
    _rule(rf"{_START}(eyJ[A-Za-z0-9_-]{{8,}}\.[A-Za-z0-9_-]{{8,}}\.[A-Za-z0-9_-]{{8,}})"),
    _rule(r"[0-9]{8,10}:AA[A-Za-z0-9_-]{33}"),
    _rule(r"-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?"),
    # These are the keys of Bitcoin (extended, and in WIF), Sui, Nostr and Stellar.
    _rule(
        rf"{_START}([xyztuv]prv{_BASE58}{{50,}}|5[HJK]{_BASE58}{{49}}|[KL]{_BASE58}{{51}}"
        r"|(?:suiprivkey|nsec)1[a-z0-9]{50,}|S[A-Z2-7]{55})\b"
    ),
)
_IN_ADDRESSES = (
    _rule(r"://[^\s:/@]*:([^\s/@\[]+)@", lambda value: not is_placeholder(value)),
    _rule(
        r"""[?&;](?i:api[_-]?key|\w*_token|\w*secret|password)=([^\s&#"'<>\\)]+)""",
        lambda v: _is_a_value(v) and not is_coin(v),
    ),
    _rule(r"""[?&;](?i:key)=([^\s&#"'<>\\)]+)""", looks_random),
    _rule(r"""[?&;](?i:token)=([^\s&#"'<>\\)]+)""", lambda value: looks_random(value) and not is_coin(value)),
    _rule(r"(?:alchemy\.com/v2|infura\.io/v3)/([A-Za-z0-9_-]{20,})", looks_random),
)
_BY_LABEL = (
    Rule(wallet_keys.KEY_SHAPES, wallet_keys.find_wallet_keys),
    _rule(r"\bBearer +([A-Za-z0-9._~+/=-]{15,}[A-Za-z0-9_+/=-])", looks_random),
    _rule(
        rf"(?i:authorization){_SIGN}{_AFTER_SIGN}(?i:basic|bearer|token) +([A-Za-z0-9._~+/=-]{{8,}})", _is_a_password
    ),
    _rule(rf"{_VARIABLE}(?:{_QUOTE})?([a-z]+(?: +[a-z]+){{11,23}})"),
    _rule(rf"{_VARIABLE}(?:{_QUOTED}|{_BARE})", lambda value: not (is_placeholder(value) or "(" in value)),
    _rule(rf"(?:{_PASSWORD}|{_API_KEY}){_SIGN} *(?:{_QUOTED})", lambda value: not is_placeholder(value)),
    _rule(rf"{_PASSWORD}{_SIGN}{_AFTER_SIGN}{_BARE}", _is_a_password),
    # One plain word is a password only if nothing follows it, unlike in "Forgot your password: click here".
    _rule(rf"(?m){_PASSWORD}{_SIGN}[ *`]*([A-Za-z0-9]{{4,}})[ *`.\r]*(?:$|\\n)", _is_a_value),
    _rule(
        rf"(?i:\bmy (?:\w+ )?){_PASSWORD} (?i:is|was):? {_AFTER_SIGN}{_BARE}",
        lambda v: _is_a_password(v) and not (is_words(v) and "-" in v),
    ),
    _rule(rf"--(?:password|api-key|secret|private-key)[ =]{_AFTER_SIGN}{_BARE}", _is_a_password),
    _rule(
        rf"{_API_KEY}{_SIGN}{_AFTER_SIGN}{_TOKEN_CHARS}",
        lambda v: looks_random(v) or (len(v) >= 16 and "-" in v and _is_a_value(v)),
    ),
    _rule(rf"{_API_KEY} (?i:is):? {_AFTER_SIGN}{_TOKEN_CHARS}", _is_a_token),
    _rule(rf"(?:_TOKEN=|{_QUOTE}token{_QUOTE}: *){_AFTER_SIGN}{_TOKEN_CHARS}", _is_a_token),
)
_RULES = (*_BY_LOOK, *_IN_ADDRESSES, *_BY_LABEL)
_ALL_PATTERNS = PatternSet(rule.pattern for rule in _RULES)


def find_secrets(text: str) -> Iterator[Span]:
    # Much prose has the shape of a seed phrase, and that pattern would slow the set down sixfold.
    yield from seed_phrases.find_seed_phrases(text)
    for number in _ALL_PATTERNS.matching(text):
        yield from _RULES[number].find(text)
