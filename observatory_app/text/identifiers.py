"""Tells ids, codes and addresses from other values, and finds one in a text however it is grouped."""

import re

_MAIL = r"\w[\w.+%'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,6}"
_PHONE = r"\+\d[\d ().-]{6,20}\d|0\d{9,11}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}"
_WALLET = (
    r"0x[0-9a-fA-F]{40}|bc1[a-z0-9]{25,80}|(?=[a-zA-Z]*\d)(?=[\da-z]*[A-Z])[1-9A-HJ-NP-Za-km-z]{32,44}|[\w-]+\.eth"
)
_IBAN = r"[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?"
_CONTACT = re.compile("|".join((_MAIL, _PHONE, _WALLET, _IBAN)))
_LINK = re.compile(r"(?:https?://|www\.)\S+", re.IGNORECASE)
# With fewer digits, it is as often a term, such as "utf8", "sha256" or "gpt-4o".
_CODE = re.compile(
    r"(?!#[\da-fA-F]{6}\Z)#?(?=[\w-]*[A-Za-z])(?:(?=(?:[\w-]*?\d){4})[\w-]{5,100}|(?=[A-Z-]*\d)[A-Z\d-]{6,40})"
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d+(?:\.\d+)?[a-zA-Z]{1,3}")
_SCHEME = re.compile(r"^(?:https?://)?(?:www\.)?")
_NO_LETTER = re.compile(r"[\W_]+")
# A phone number ends in the same digits with and without its country's code.
_LOCAL_DIGITS = 9


def is_contact(value: str) -> bool:
    """Says whether it has the shape of a mail address, a phone number, a wallet or a bank account."""
    return bool(_CONTACT.fullmatch(value))


def contacts_in(text: str) -> list[str]:
    return [found[0] for found in re.finditer(rf"(?<![\w.+-])(?:{_CONTACT.pattern})(?!\w)", text)]


def is_identifier(value: str) -> bool:
    return is_contact(value) or bool(_LINK.fullmatch(value) or (_CODE.fullmatch(value) and not _DATE.fullmatch(value)))


def squeezed(text: str) -> str:
    return _NO_LETTER.sub("", _as_typed(text))


class Identifier:
    def __init__(self, value: str) -> None:
        value = _SCHEME.sub("", value.lower()).rstrip("/")
        self.letters = squeezed(value)
        if re.fullmatch(_PHONE, value):
            self.letters = self.letters[-_LOCAL_DIGITS:]
            self._pattern = "[ ().-]{0,2}".join(self.letters) + r"(?!\d)"
        elif re.search("[@./]", value):
            # One address may be the start or the end of another.
            self._pattern = rf"(?<![a-z\d_+-])(?:(?<=www\.)|(?<![a-z\d]\.)){re.escape(value)}(?![a-z\d_-]|[./][a-z\d])"
        else:
            self._pattern = rf"(?<![a-z\d]){'[ _:-]?'.join(map(re.escape, self.letters))}(?![a-z\d])"

    def is_in(self, text: str) -> bool:
        return bool(self.letters and re.search(self._pattern, _as_typed(text)))


def _as_typed(text: str) -> str:
    """A mail address that was spoken comes as "jo at mail dot com"."""
    text = text.lower()
    return re.sub(r" at (?=[\w-]+\.)", "@", text.replace(" dot ", ".")) if " dot " in text else text
