"""The background task that measures a turn."""

from collections.abc import Callable
from functools import partial

from observatory_app.jobs.leases import Lease
from observatory_app.jobs.tasks import task
from observatory_app.models import Measurement
from observatory_app.prove.llm.config import configured_model
from observatory_app.prove.measuring.progress import Progress
from observatory_app.prove.measuring.run import measure


@task("measure", can_run=lambda: configured_model() is not None)
def measure_turn(lease: Lease, turn_id: int, run_id: str, report: Callable[[str], None] = lambda _: None) -> None:
    progress = Progress(lease, Measurement.objects.filter(turn=turn_id, run_id=run_id), report)
    progress.run(partial(measure, progress))
