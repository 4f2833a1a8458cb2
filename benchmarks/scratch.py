import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import django


@contextmanager
def scratch_store() -> Iterator[None]:
    """Sets Django up on an empty SQLite store. Import the project's modules only inside it."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"DJANGO_SETTINGS_MODULE": "observatory_site.settings", "OBSERVATORY_DATA_DIR": folder}
        os.environ |= {"DATABASE_URL": "", "OBSERVATORY_MAX_AGE_DAYS": "0"}
        django.setup()
        from observatory_site.server.setup import prepare_store

        prepare_store(lambda _: None, lambda _: None)
        yield
