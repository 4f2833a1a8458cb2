"""The background task that measures a turn."""

from collections.abc import Callable
from uuid import UUID

from observatory_app.jobs.leases import Lease
from observatory_app.jobs.tasks import task
from observatory_app.llm.config import configured_model
from observatory_app.measuring.run import Run


@task("measure", lane="model", can_run=lambda: configured_model() is not None)
def measure_turn(lease: Lease, turn_id: int, run_id: str, report: Callable[[str], None] = lambda _: None) -> None:
    Run(lease, turn_id, UUID(run_id), report).carry_out()
