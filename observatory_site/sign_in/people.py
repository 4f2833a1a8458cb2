"""Reads who somebody is from what the provider says about them."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from observatory_site.conf.sign_in import SignInSettings

# Only ASCII, since other letters can fold into those of somebody else's address.
_ADDRESS = re.compile(r"[!-?A-~]{1,64}@[A-Za-z0-9.-]{1,189}")
_GOOGLE = "https://accounts.google.com"

Claims = Mapping[str, Any]


class SignInFailed(Exception):
    """Its message is shown to whoever tried, so it holds no secret."""

    def __init__(self, message: str, status: int = 403) -> None:
        super().__init__(message)
        self.status = status


class Person(NamedTuple):
    subject: str
    # This is in lower case, and empty unless the provider has verified it.
    address: str
    # These are only those of their groups that are configured.
    groups: frozenset[str]
    # They may have chosen this themselves, so it decides nothing.
    nickname: str


def lacks_claims(claims: Claims, config: SignInSettings) -> bool:
    """Many providers keep the ID token short, and tell the rest only when they are asked."""
    return not {"email", "email_verified", *([config.groups_claim] if config.groups else [])} <= claims.keys()


def read_person(token: Claims, userinfo: Claims, config: SignInSettings) -> Person:
    subject, claims = token["sub"], {**userinfo, **token}
    if not (isinstance(subject, str) and 0 < len(subject) <= 255 and subject.isprintable()):
        raise SignInFailed("The provider gave no usable subject for your account.", 502)
    groups = claims.get(config.groups_claim)
    groups = groups if isinstance(groups, list) else [groups]
    return Person(
        subject=subject,
        # One answer's word that an address is verified says nothing about the other's address.
        address=_verified_address(token if "email_verified" in token and "email" in token else userinfo, config),
        groups=frozenset(name for name in config.groups if name in groups),
        nickname=str(claims.get("preferred_username") or claims.get("name") or ""),
    )


def _verified_address(claims: Claims, config: SignInSettings) -> str:
    address, verified = claims.get("email"), claims.get("email_verified")
    # Some providers send the truth value as text.
    if not (verified is True or verified == "true") or not isinstance(address, str) or not _ADDRESS.fullmatch(address):
        return ""
    # A private Google account keeps a work address as verified after its owner has lost that mailbox.
    if config.issuer == _GOOGLE and not claims.get("hd") and not address.lower().endswith("@gmail.com"):
        return ""
    return address.lower()
