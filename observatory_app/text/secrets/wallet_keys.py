"""Finds private keys that look just like a transaction's hash or signature, by the words around them."""

import re
from collections.abc import Iterator

from observatory_app.text.patterns import Span, linear_pattern

_BYTE = r"[0-9]{1,3}"
_SPACE = r"(?:\s|\\n)*"
KEY_SHAPES = (
    r"(?:0[xX])?[0-9a-fA-F]{63,}"
    r"|[1-9A-HJ-NP-Za-km-z]{86,}"
    r"|[A-Za-z0-9+/]{43,}==?"
    rf"|\[{_SPACE}(?:{_BYTE}{_SPACE},{_SPACE}){{31,}}{_BYTE}{_SPACE},?{_SPACE}\]"
)
# The escaped line break is taken along, or its letter would pass for the start of the key.
_KEY = linear_pattern(rf"(?:\\n)?({KEY_SHAPES})", longest_match=True)
_NAME = (
    r"priv(?:ate|at|\.)?[\s_-]*keys?|secret[\s_-]*keys?|key[\s_-]?pair|\bpkey|id\.json"
    r"|(?:\bmy|wallet|signing|signer|spending|deployer|\beth|\bevm|\bsol|solana|phantom|metamask)(?:'s)?[\s_-]*keys?"
    r"|wallet[\s_-]*secret|私[钥鑰]|秘密鍵|개인 ?키|프라이빗 ?키|(?:приватный|закрытый|секретный) ключ"
    r"|(?:clave|llave|chave) (?:privada|secreta)|cl[ée]f? priv[ée]e|chiave privata|privat(?:e[rn]?)? ?schl(?:ü|ue)ssel"
    r"|khóa riêng|özel anahtar|kunci pribadi"
)
_NAME_BEFORE = re.compile(rf"(?is).*(?:{_NAME})(.*)")
_NAME_AFTER = re.compile(
    rf"(?i)[\W_]*(?:(?:is|that|thats|this|s|here|my|the|our|your|wallet)\W+)*(?:{_NAME})(?![\s\"'*`]*[:=])"
)
# These words also mean other things, so they count only right before the key.
_VAGUE_NAME_BEFORE = re.compile(
    r"(?i)(?:(?<![a-z])(?:pk|sk|secret|seed|priv|private|import)|(?<![\w\"])key|密钥)(?:\W+is)?(?:[\W_]|\\n)*\Z"
)
_OTHER_THING = re.compile(
    r"(?i)\b(?:tx|txn|txid|transaction|transfer|sig|address|pub|block|pool|storage|cache|topic)\b"
    r"|hash|signature|public|pubkey|digest|://|交易|哈希|地址"
)
_NEW_SENTENCE = re.compile(r"(?i)[.!?。]\s+(?!(?:here|it|its|this)\b)[^\W\d_]")
_ONLY_A_LIST = re.compile(r"(?:[\W\d_]|\\n|and)*")
_NEARBY_CHARS = 100
_MOST_WORDS_BETWEEN = 9


def find_wallet_keys(text: str) -> Iterator[Span]:
    previous_end, previous_is_key = 0, False
    for found in _KEY.finditer(text):
        start, end = found.span(1)
        before = text[max(start - _NEARBY_CHARS, previous_end) : start]
        goes_on_a_list = previous_is_key and start - previous_end < _NEARBY_CHARS and _ONLY_A_LIST.fullmatch(before)
        previous_is_key = bool(goes_on_a_list or _is_named(before, text[end : end + _NEARBY_CHARS].partition("\n")[0]))
        previous_end = end
        if previous_is_key:
            yield start, end


def _is_named(before: str, after: str) -> bool:
    if named := _NAME_BEFORE.match(before):
        between = named[1]
        is_near = len(re.findall(r"\w+", between)) <= _MOST_WORDS_BETWEEN and not _NEW_SENTENCE.search(between)
        if is_near and not _OTHER_THING.search(between):
            return True
    if _OTHER_THING.search(before[-25:].rpartition("\n")[2]):
        return False
    return bool(_VAGUE_NAME_BEFORE.search(before[-25:]) or _NAME_AFTER.match(after))
