"""Checks the endpoint quickly for the page that confirms a measurement. It sends no recorded text."""

from dataclasses import replace
from typing import NamedTuple

from observatory_app.llm.config import ModelConfig
from observatory_app.llm.endpoint import Endpoint
from observatory_app.llm.errors import ModelError
from observatory_app.llm.transport import Transport

_TIMEOUT_SECONDS = 5


class Probe(NamedTuple):
    model: str
    # This is None if the probe could not find out.
    can_score: bool | None
    problem: str = ""


def probe(config: ModelConfig) -> Probe:
    model = config.model
    try:
        with Transport(replace(config, timeout_seconds=_TIMEOUT_SECONDS), retries=False) as transport:
            endpoint = Endpoint(transport)
            model = endpoint.identify()
            return Probe(model, endpoint.can_score())
    except ModelError as error:
        is_busy = error.code == "TIMEOUT"
        return Probe(
            model, None, "The model is busy or slow, so what it can do is not known yet." if is_busy else error.message
        )
