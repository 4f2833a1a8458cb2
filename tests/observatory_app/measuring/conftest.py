from urllib.parse import urlsplit

import pytest

from observatory_app.llm import transport
from tests.observatory_app.measuring.support import KEY


@pytest.fixture
def model(stand_in, settings, monkeypatch):
    """The stand-in, set up as this process's model."""
    settings.OBSERVATORY_MODEL_URL, settings.OBSERVATORY_MODEL_KEY = urlsplit(stand_in.url), KEY
    monkeypatch.setattr(transport, "FIRST_PAUSE_SECONDS", 0.002)
    monkeypatch.setattr(transport, "TICK_SECONDS", 0.05)
    return stand_in
