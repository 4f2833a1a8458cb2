"""Reading the environment, with errors that name the variable."""

import os
import re
import secrets
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from platformdirs import user_data_path


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def names(name: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text(name).split(",") if item.strip())


def whole_number(name: str, default: int) -> int:
    value = text(name) or str(default)
    if not (value.isascii() and value.isdigit()):
        raise ImproperlyConfigured(f"{name} must be a whole number, 0 or more, not {value!r}.")
    return int(value)


def flag(name: str) -> bool:
    value = text(name).lower()
    if value not in ("", "0", "false", "no", "off", "1", "true", "yes", "on"):
        raise ImproperlyConfigured(f"{name} must be true or false, not {value!r}.")
    return value in ("1", "true", "yes", "on")


def patterns(name: str) -> list[re.Pattern[str]]:
    try:
        return [re.compile(line) for line in text(name).split()]
    except re.error as error:
        raise ImproperlyConfigured(f"{name} holds a bad regular expression, {error.pattern!r}: {error}.") from None


def web_address(name: str) -> SplitResult | None:
    if not text(name):
        return None
    try:
        address = urlsplit(text(name).rstrip("/"))
        if address.scheme in ("http", "https") and address.hostname and address.port != 0:
            return address
    except ValueError:
        pass
    raise ImproperlyConfigured(f"{name} must be a whole address, such as https://example.org/observatory.")


def data_dir() -> Path:
    folder = Path(text("OBSERVATORY_DATA_DIR") or user_data_path("observatory", appauthor=False))
    try:
        folder = folder.expanduser().resolve()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {folder} for data ({error.strerror}); set OBSERVATORY_DATA_DIR."
        ) from None
    return folder


def private_file(path: Path) -> Path:
    """Make sure that it exists; if it is new, only its owner can read it."""
    try:
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot create {path} ({error.strerror}); see OBSERVATORY_DATA_DIR.") from None
    return path


def generated_secret_key(folder: Path) -> str:
    path = private_file(folder / "secret_key")
    if not path.read_text().strip():
        with FileLock(folder / "setup.lock"):
            if not path.read_text().strip():
                path.write_text(secrets.token_urlsafe(50) + "\n")
    return path.read_text().strip()
