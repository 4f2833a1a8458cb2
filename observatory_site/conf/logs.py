import logging
import re
import traceback
from typing import Any

_API_KEY = re.compile(r"obs_[0-9a-f]{20,}")


class DiscreetFormatter(logging.Formatter):
    """Logs where an exception was raised but not its message, which may quote a prompt or a row."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        record = logging.makeLogRecord({**record.__dict__, "exc_text": None})
        if record.name == "django.dispatch" and isinstance(record.args, tuple):
            record.msg, record.args = "The receiver %s failed", record.args[:1]
        return _API_KEY.sub("[masked]", super().format(record))

    def formatException(self, ei: Any) -> str:
        kind, _, trace = ei
        return "".join([*traceback.format_tb(trace), f"{kind.__module__}.{kind.__qualname__}"])
