"""The real settings, on a throwaway data folder. TEST_DATABASE_URL runs the suite on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

for _name in [name for name in os.environ if name.startswith("OBSERVATORY_")]:
    del os.environ[_name]
os.environ["OBSERVATORY_DATA_DIR"] = tempfile.mkdtemp(prefix="observatory-tests-")
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
atexit.register(shutil.rmtree, os.environ["OBSERVATORY_DATA_DIR"], ignore_errors=True)

from observatory_site.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
