import io
import os
import time

import pytest
from django.core.management import call_command

from observatory_app.jobs.queue import start_schedules
from observatory_app.storage.files import new_upgrade_copy
from tests.support.jobs import work_off
from tests.support.turns import ANA, turn

DAY = 86_400


@pytest.fixture
def copy(api, settings, tmp_path):
    settings.OBSERVATORY_DATA_DIR = tmp_path
    api.send(turn())
    (tmp_path / "my-backup.sqlite3").write_text("Ana")
    (path := new_upgrade_copy()).write_text("Ana")
    return path


@pytest.mark.parametrize(
    "remove", [lambda api: api.delete(f"entities/{ANA}"), lambda _: call_command("mask", stdout=io.StringIO())]
)
def test_erasure_and_masking_delete_the_copy_and_no_other_file(api, copy, remove):
    remove(api)

    assert [path.name for path in copy.parent.glob("*.sqlite3")] == ["my-backup.sqlite3"]


@pytest.mark.parametrize(("days", "is_kept"), [(6, True), (8, False)])
def test_the_copy_lasts_a_week(copy, days, is_kept):
    os.utime(copy, (time.time() - days * DAY,) * 2)

    start_schedules()
    work_off()

    assert copy.exists() == is_kept
