"""The rules for what counts as a secret. Agents talk about coins, so tickers, addresses and hashes must not count."""

import re
from functools import lru_cache
from typing import Literal

from observatory_app.text.patterns import matcher_for

# This is matched against a key in lower case, with everything but letters and digits removed.
_SECRET_KEY = re.compile(
    r"secret(?!ar)|passw(or)?d|passphrase|mnemonic|credential|authorization$|cookies?$|pwd$|^auth$|jwt$|keypair"
    r"|(seed|recovery)(phrase|words)|walletseed"
    r"|(api|private|priv|access|signing|encryption|master|license|auth|admin|service|subscription)key"
    r"|(api|access|auth|bot|refresh|session|bearer|csrf|xsrf|security|private|webhook|^id)token(?!s?count)"
)
_PUBLIC_KEY = re.compile(r"(public|pub)key$|address$")
_CHAIN_ID = re.compile(r"0x[0-9a-fA-F]{40}(?:[0-9a-fA-F]{24})?|[1-9A-HJ-NP-Za-km-z]{32,44}")
_TICKER = re.compile(r"\$?[a-z]{0,3}[A-Z][A-Z0-9]{1,9}")
_COIN_NAME_CHARS = 12

# Where a pattern has a group, only the group is masked.
# The patterns cannot use look-arounds, because `may_hold_secret` hands them to Rust's engine.
_PREFIXED = (
    r"\bsk-[A-Za-z0-9_-]{16,}",
    r"\b(?:[sr]k_live|[sr]k_test|gsk|hf|gh[pousr]|github_pat|obs|npm)_[A-Za-z0-9_]{20,}",
    r"\b(?:xox[abeprs]|xai|glpat)-[A-Za-z0-9_-]{20,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\bAIza[A-Za-z0-9_-]{35}",
    r"\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s\\]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
    r"\bBearer +([A-Za-z0-9._~+/=-]{16,})",
    r"://[^\s:/@]{0,100}:([^\s/@\[]{1,200})@",
    r"(?:_API_KEY|_SECRET|_PASSWORD|_PRIVATE_KEY)=[\"']?([^\s\"'\[]+)",
)
_ASSIGNED = r"[\"']? ?[:=] ?[\"']?([A-Za-z0-9._~+/=-]{16,})"
_TOKEN_KINDS = r"(?i:api|access|auth|bot|refresh)[_-]?"
_NAMED = (
    r"(?i:authorization)[\"']?: *[\"']?(?i:basic|bearer|token) +([A-Za-z0-9._~+/=-]{8,})",
    r"(?i:api[_ -]?key|secret(?:[_ -]?(?:access[_ -]?)?key)?|private[_ -]?key|passw(?:or)?d)" + _ASSIGNED,
    _TOKEN_KINDS + "(?i:token)" + _ASSIGNED,
)
_TELEGRAM = (r"[0-9]{8,10}:AA[A-Za-z0-9_-]{33}",)
PATTERNS = [re.compile(pattern, re.ASCII) for pattern in (*_PREFIXED, *_NAMED, *_TELEGRAM)]


def _widened(pattern: str) -> str:
    """Returns a pattern for Rust's engine that matches at least what this one does, also by ASCII rules."""
    widened = pattern.removeprefix(_TOKEN_KINDS).replace(r"\b", "")
    return widened.replace("(?i:", "(?i-u:").replace(r"\s", "[:space:]")


# Each group starts with few enough literals for the engine to skip ahead. A single test takes three times as long.
_QUICK_TESTS = [matcher_for(map(_widened, patterns)) for patterns in (_PREFIXED, _NAMED, _TELEGRAM)]


def may_hold_secret(text: str) -> bool:
    return any(may_hold(text) for may_hold in _QUICK_TESTS)


@lru_cache(maxsize=4096)
def kind_of_key(key: str, extra_keys: tuple[str, ...]) -> Literal["secret", "token", "plain"]:
    """Classifies a key by its name. A "token" key may hold a credential or a coin, so its value has to decide."""
    plain = _bare(key)
    if any(_bare(extra) in plain for extra in extra_keys if _bare(extra)):
        return "secret"
    if _SECRET_KEY.search(plain) and not _PUBLIC_KEY.search(plain):
        return "secret"
    return "token" if plain.endswith("token") else "plain"


def looks_like_credential(key: str, value: str) -> bool:
    if " " in value or _CHAIN_ID.fullmatch(value) or _TICKER.fullmatch(value):
        return False
    is_environment_variable = key.isupper() and "_" in key
    return is_environment_variable or len(value) > _COIN_NAME_CHARS


def _bare(key: str) -> str:
    return "".join(filter(str.isalnum, key.casefold()))
