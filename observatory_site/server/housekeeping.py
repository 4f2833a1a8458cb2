"""Applies retention every minute, so that the age limit also reaches agents that have stopped writing."""

import logging
import threading
import time

from django.db import connection

from observatory_app.models import Agent
from observatory_app.pruning import prune_agent

logger = logging.getLogger(__name__)
_PAUSE_SECONDS = 60


def start_housekeeping() -> None:
    threading.Thread(target=_keep_house, name="housekeeping", daemon=True).start()


def _keep_house() -> None:
    while True:
        try:
            for agent in Agent.objects.all():
                prune_agent(agent)
        except Exception:
            logger.exception("Pruning failed, and will be tried again in a minute")
        finally:
            connection.close()
        time.sleep(_PAUSE_SECONDS)
