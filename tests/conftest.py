import gc
import os
import re
import threading
from urllib.parse import urlsplit

import pytest
from django.middleware import csrf
from django.utils.crypto import get_random_string

from observatory_app import enhancers
from observatory_app.jobs import leases
from observatory_app.models import ApiKey, Scope
from observatory_app.prove.llm import transport
from observatory_app.record import recording
from observatory_app.record.pricing import own_prices
from observatory_app.text import limits
from observatory_app.upkeep.exports import downloads
from observatory_site.management import base
from tests.support.api import Api
from tests.support.browser import browser, page  # noqa: F401
from tests.support.installs import install, seed, sqlite_install, sqlite_seed  # noqa: F401
from tests.support.model_stand_in import KEY, StandIn
from tests.support.spans import Exporter
from tests.support.turns import AGENT

PROCESS_FIXTURES = {"install", "sqlite_install", "sqlite_seed", "page"}
# A long file that began last would leave the other workers idle.
LONG_FILES = ("test_eliza_plugin", "test_crawl", "test_browser", "test_durability", "test_stores", "test_processes")


@pytest.fixture(autouse=True)
def no_progress_by_the_clock(monkeypatch):
    """A command in this process would otherwise print its progress only when the machine is slow."""
    monkeypatch.setattr(base, "_PROGRESS_SECONDS", 3600)


@pytest.fixture(autouse=True)
def no_words_in_csrf_tokens(monkeypatch):
    """A random token now and then spells a short word that a test expects to be absent from a page."""
    monkeypatch.setattr(csrf, "_get_new_csrf_string", lambda: get_random_string(csrf.CSRF_SECRET_LENGTH, "ab"))


@pytest.fixture(autouse=True)
def every_agent_is_busy(monkeypatch):
    """Whether a turn is left pending would otherwise depend on the machine's speed."""
    monkeypatch.setattr(recording, "BUSY_WITHIN_MS", float("inf"))


@pytest.fixture
def api(db, monkeypatch):
    """The test client, with a key for every agent and scope."""
    # A lease is renewed on another connection, which cannot see a job in the test's transaction, and would stop it.
    monkeypatch.setattr(leases, "RENEWAL_SECONDS", 3600)
    return Api(ApiKey.issue("tests", scopes=Scope.values))


@pytest.fixture
def exporter(db):
    """An OpenTelemetry exporter, with a key that writes to one agent."""
    return Exporter(ApiKey.issue("exporter", agent_id=AGENT, scopes=[Scope.WRITE]))


@pytest.fixture
def stand_in():
    server = StandIn()
    yield server
    server.stop()


@pytest.fixture
def model(stand_in, settings, monkeypatch):
    """The stand-in, set up as this process's model."""
    settings.OBSERVATORY_MODEL_URL, settings.OBSERVATORY_MODEL_KEY = urlsplit(stand_in.url), KEY
    monkeypatch.setattr(transport, "FIRST_PAUSE_SECONDS", 0.002)
    monkeypatch.setattr(transport, "TICK_SECONDS", 0.05)
    return stand_in


@pytest.fixture(autouse=True)
def empty_enhancer_registry(monkeypatch):
    monkeypatch.setattr(enhancers, "_registry", {})


@pytest.fixture(autouse=True)
def free_export_slots(monkeypatch):
    """The test client does not close a download that a test leaves unread."""
    monkeypatch.setattr(downloads, "_slots", threading.Semaphore(limits.EXPORTS_AT_ONCE))


@pytest.fixture(autouse=True)
def no_prices_of_an_earlier_test():
    own_prices.cache_clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("FAIL_ON_SKIP"):
        report.outcome, report.longrepr = "failed", f"FAIL_ON_SKIP is set: {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        fixtures = set(item.fixturenames)
        if "browser" in fixtures:
            item.add_marker("slow")
        # Only templates are covered, and tracing the tests that render none in this process would add minutes.
        may_render = fixtures & {"client", "admin_client"} or re.search("observatory_site|admin", item.nodeid)
        if not may_render or fixtures & PROCESS_FIXTURES:
            item.add_marker("no_cover")
    # The marks above must be there for `-m`, and the order below must replace pytest-django's.
    yield
    other = "once" if os.environ.get("TEST_DATABASE_URL") else "postgres"
    items[:] = [item for item in items if not item.get_closest_marker(other)]
    items.sort(key=lambda item: not item.path.name.startswith(LONG_FILES))
    # What has been imported lasts for the whole run, and every full collection would walk through it.
    gc.freeze()
    gc.set_threshold(50_000)
