"""Everything that an operator can set. docs/operations.md explains each variable."""

import re
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import SplitResult, urlsplit

from django.core.exceptions import ImproperlyConfigured
from pydantic import (
    AfterValidator,
    BeforeValidator,
    NonNegativeInt,
    PlainValidator,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


def _split_names(value: str) -> list[str]:
    return [name.strip() for name in value.split(",") if name.strip()]


def _compile_patterns(value: str) -> list[re.Pattern[str]]:
    try:
        return [re.compile(pattern) for pattern in value.split()]
    except re.error as error:
        raise ValueError(f"holds a bad regular expression, {error.pattern!r}: {error}") from None


def _parse_address(value: str) -> SplitResult:
    with suppress(ValueError):
        address = urlsplit(value.rstrip("/"))
        if address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return address
    raise ValueError("must be a whole address, such as https://example.org/observatory")


def _parse_receivers(value: str) -> tuple[str, ...]:
    from apprise import Apprise

    addresses = tuple(dict.fromkeys(value.split()))
    for number, address in enumerate(addresses, 1):
        if not Apprise.instantiate(address):
            raise ValueError(
                f"holds an address that Apprise cannot read, number {number}; a webhook is json://host/path"
            )
    return addresses


Receivers = Annotated[tuple[str, ...], NoDecode, PlainValidator(_parse_receivers)]
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_names)]
Patterns = Annotated[list[re.Pattern[str]], NoDecode, PlainValidator(_compile_patterns)]
Address = Annotated[SplitResult | None, NoDecode, PlainValidator(_parse_address)]
Seconds = Annotated[NonNegativeInt, AfterValidator(lambda seconds: max(seconds, 1))]


class Environment(BaseSettings):
    model_config = SettingsConfigDict(case_sensitive=True, validate_default=False)

    DATABASE_URL: str = ""
    OBSERVATORY_DATA_DIR: str = ""
    OBSERVATORY_SECRET_KEY: str = ""
    OBSERVATORY_ADMIN_PASSWORD: str = ""
    OBSERVATORY_PUBLIC_URL: Address = None
    OBSERVATORY_OIDC_ISSUER: Address = None
    OBSERVATORY_OIDC_CLIENT_ID: str = ""
    OBSERVATORY_OIDC_CLIENT_SECRET: SecretStr = SecretStr("")
    OBSERVATORY_OIDC_GROUPS: Names = ()
    OBSERVATORY_OIDC_GROUPS_CLAIM: str = "groups"
    OBSERVATORY_OIDC_DOMAINS: Names = ()
    OBSERVATORY_MAX_ENTRIES: NonNegativeInt = 1000
    OBSERVATORY_MAX_AGE_DAYS: NonNegativeInt = 0
    OBSERVATORY_VERBOSE: bool = False
    OBSERVATORY_ENHANCERS: Names = ()
    OBSERVATORY_MASK_KEYS: Names = ()
    OBSERVATORY_UNMASKED_KEYS: Names = ()
    OBSERVATORY_MASK_PATTERNS: Patterns = []
    OBSERVATORY_RATE_LIMIT: NonNegativeInt = 12_000
    OBSERVATORY_BUSY_SECONDS: Seconds = 10
    OBSERVATORY_ALERT_URLS: Receivers = ()
    OBSERVATORY_CHECKER: str = "rules"
    OBSERVATORY_CHECKER_EMBEDDINGS: str = ""
    OBSERVATORY_MODEL_URL: Address = None
    OBSERVATORY_MODEL: str = ""
    OBSERVATORY_MODEL_KEY: str = ""
    OBSERVATORY_MODEL_TIMEOUT: Seconds = 300

    @model_validator(mode="before")
    @classmethod
    def without_blanks(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Environment files leave spaces around values, and set a variable to nothing to mean its default."""
        return {name: value.strip() for name, value in values.items() if value.strip()}


def read_environment(**inherited: Any) -> Environment:
    try:
        return Environment(**inherited)
    except ValidationError as error:
        # The value is left out of the message, since an address may hold a password.
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise ImproperlyConfigured(f"{first['loc'][0]} {cause}.") from None
