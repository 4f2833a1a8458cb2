"""The background task that runs a replay."""

from collections.abc import Callable

from observatory_app.jobs.leases import Lease
from observatory_app.jobs.tasks import task
from observatory_app.models import Replay
from observatory_app.prove.llm.config import configured_model
from observatory_app.prove.measuring.progress import Progress
from observatory_app.prove.replay.run import Run


@task("replay", can_run=lambda: configured_model() is not None)
def run_replay(lease: Lease, replay_id: str, run_id: str, report: Callable[[str], None] = lambda _: None) -> None:
    progress = Progress(lease, Replay.objects.filter(pk=replay_id, run_id=run_id), report)
    progress.run(lambda replay, config: Run(progress, replay, config).carry_out())
