"""The data folder, and the files in it that only their owner may read."""

import secrets
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from platformdirs import user_data_path


def prepare_data_folder(chosen: str) -> Path:
    folder = Path(chosen or user_data_path("observatory", appauthor=False))
    try:
        folder = folder.expanduser().resolve()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {folder} for data ({error.strerror}); set OBSERVATORY_DATA_DIR."
        ) from None
    return folder


def private_file(path: Path) -> Path:
    """Creates the file if it is missing, so that only its owner can read it."""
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
