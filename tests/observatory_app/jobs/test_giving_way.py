import threading

import pytest

from observatory_app.jobs import giving_way
from observatory_app.jobs.giving_way import give_way, reading


@pytest.fixture
def job():
    thread = threading.Thread(target=give_way, daemon=True)
    yield thread
    thread.join(10)


def test_a_job_waits_until_the_read_has_ended(job, monkeypatch):
    monkeypatch.setattr(giving_way, "PATIENCE_SECONDS", 3600)
    with reading():
        job.start()
        job.join(0.05)
        assert job.is_alive()

    job.join(10)
    assert not job.is_alive()


def test_a_long_read_holds_up_no_job(job, monkeypatch):
    monkeypatch.setattr(giving_way, "PATIENCE_SECONDS", 0.01)
    with reading():
        job.start()
        job.join(10)
        assert not job.is_alive()


def test_a_read_that_runs_a_job_does_not_wait_for_itself(job, monkeypatch):
    def read():
        with reading():
            give_way()

    monkeypatch.setattr(giving_way, "PATIENCE_SECONDS", 3600)
    job.run = read
    job.start()
    job.join(10)

    assert not job.is_alive()
