"""The queue's one task. Its row holds a turn's number and nothing else."""

import logging
from typing import TYPE_CHECKING, Any
from uuid import UUID

import django

if TYPE_CHECKING or django.VERSION < (6, 0):
    from django_tasks import task
else:
    from django.tasks import task

logger = logging.getLogger(__name__)


@task(takes_context=True)
def measure_turn(context: Any, turn_id: int) -> None:
    from observatory_app.measuring.run import Run

    try:
        Run(turn_id, UUID(context.task_result.id)).carry_out()
    except Exception:
        # The queue would store the exception's message, which may quote a row.
        logger.exception("Measuring turn %s was interrupted, and will be taken up again", turn_id)
