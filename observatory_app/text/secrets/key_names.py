"""What the name of a key says about the value under it."""

import re
from enum import Enum, auto
from functools import lru_cache


class KeyKind(Enum):
    PLAIN = auto()
    # This holds a credential or a coin, so its value decides.
    TOKEN = auto()
    # This is masked, but may hold ordinary words: "approved" under `authorization`, "shortbread" under `cookies`.
    DOUBTFUL = auto()
    SECRET = auto()
    # This is a secret even if it is an ordinary word.
    PASSWORD = auto()
    # This stays even inside a secret, as the public half of a key pair does.
    PUBLIC = auto()


# These are matched against a key in lower case, with everything but letters and digits removed.
_PATTERNS = {
    KeyKind.PUBLIC: r"(public|pub)key$|address$",
    KeyKind.PASSWORD: r"(passw(or)?d|passphrase|pwd|mnemonic|seedphrase|apikey|privatekey)s?$",
    KeyKind.SECRET: (
        r"secret(?!ar)|passw(or)?d|passphrase|mnemonic|jwt$|keypair|(seed|recovery)(phrase|words)|walletseed"
        r"|(api|private|priv|access|signing|encryption|master|license|auth|admin|service|subscription)key"
        r"|(api|access|auth|bot|refresh|session|bearer|csrf|xsrf|security|private|webhook|^id)token(?!s?count)"
    ),
    KeyKind.DOUBTFUL: r"credential|authorization$|cookies?$|^auth$",
    KeyKind.TOKEN: r"token$",
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
# An operator's key that is this long is not part of another word by chance.
_DISTINCT_CHARS = 6
_JUDGED_CHARS = 200


def kind_of_key(key: str, masked: tuple[str, ...], exempt: tuple[str, ...]) -> KeyKind:
    """`masked` and `exempt` are the operator's own keys."""
    return _kind_of(key[-_JUDGED_CHARS:], masked, exempt)


@lru_cache(maxsize=4096)
def _kind_of(key: str, masked: tuple[str, ...], exempt: tuple[str, ...]) -> KeyKind:
    bare = _bare(key)
    if bare in map(_bare, exempt):
        return KeyKind.PUBLIC
    if any(_holds(key, _bare(name)) for name in masked if _bare(name)):
        return KeyKind.PASSWORD
    return next((kind for kind, pattern in _PATTERNS.items() if re.search(pattern, bare)), KeyKind.PLAIN)


def _holds(key: str, name: str) -> bool:
    """`pin` is in `cardPin` and `pins`, but not in `shipping`."""
    if len(name) >= _DISTINCT_CHARS or not name.isascii():
        return name in _bare(key)
    words = [word.lower() for word in _WORD.findall(key)]
    runs = ("".join(words[at : at + count]) for at in range(len(words)) for count in (1, 2, 3))
    return any(run in (name, f"{name}s") for run in runs)


def _bare(key: str) -> str:
    return "".join(filter(str.isalnum, key.casefold()))
