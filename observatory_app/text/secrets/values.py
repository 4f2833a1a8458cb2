"""Tells a credential from the words, coins and code that stand in the same places."""

import re

_COIN = re.compile(
    r"\$?[a-z]{0,3}[A-Z][A-Z0-9]{1,9}(?:[./-][A-Za-z0-9]{1,6})?"  # A ticker, or a pair of them.
    r"|0x[0-9a-fA-F]{40}(?:[0-9a-fA-F]{24})?|[1-9A-HJ-NP-Za-km-z]{32,44}|[a-z]{2,10}1[02-9ac-hj-np-z]{38,58}"
    r"|[EU]Q[\w-]{46}|\S+::\S+|(?:ibc|factory|erc20|gamm|peggy|eip155|solana|cw20)[/:]\S+|[\w.-]+\.(?:near|eth|sol)"
)
_WORD = r"(?:[A-Za-z][a-z]{0,17}|[A-Z]{1,5}|v?[0-9]{1,4}|[a-z][0-9])"
_WORDS = re.compile(rf"{_WORD}(?:[ _-]{_WORD})*")
_ADDRESS = re.compile(r"(?i)[a-z]+://.*|(?:[a-z0-9-]+\.)+[a-z]{2,6}/.*|www\..*")
_CODE = re.compile(r"(?:[a-z_]|\w+\.)[\w.]*[(\[].*|[A-Za-z_]+(?:\.[A-Za-z_]+)+|[a-z]+(?:_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+")
_PLACEHOLDER = re.compile(
    r"\$\{.*|\$[A-Z_]+|\{\{.*|\{\w+\}|<.*|\[(?:masked|erased|[A-Za-z _]+)\]?.?|[*•x.…#_-]+|(?i:your[_ -].*)"
)
_NO_VALUE = re.compile(
    "(?i)null|none|nil|true|false|undefined|string|str|required|optional|missing|invalid|incorrect|wrong|expired"
    "|changed|updated|reset|hidden|redacted|empty|unknown|unchanged|yes|no|set|forgotten|enabled|disabled|"
)
# A longer value is judged by its start, which keeps these tests quick.
_JUDGED_CHARS = 300


def is_coin(value: str) -> bool:
    return bool(_COIN.fullmatch(value[:_JUDGED_CHARS]))


def is_words(value: str) -> bool:
    """Accepts "Registered nurse", "wrapped-bitcoin" and "earnings-2026"."""
    return bool(_WORDS.fullmatch(value[:_JUDGED_CHARS]))


def is_placeholder(value: str) -> bool:
    return bool(_NO_VALUE.fullmatch(value) or _PLACEHOLDER.fullmatch(value[:_JUDGED_CHARS]))


def refers_elsewhere(value: str) -> bool:
    """Accepts a web address, and code that fetches a secret."""
    return bool(_ADDRESS.fullmatch(value[:_JUDGED_CHARS]) or _CODE.fullmatch(value[:_JUDGED_CHARS]))


def looks_random(value: str) -> bool:
    return (
        len(value) >= 8
        and " " not in value
        and not (is_words(value) or is_placeholder(value) or refers_elsewhere(value))
    )
