from typing import cast

from observatory_app.measuring.shapes import MeasurementData
from observatory_app.models import Measurement


def present_measurement(job: Measurement, method: str | None = None) -> MeasurementData | None:
    """The latest job; or, for another method than that job's, its last result if it has one."""
    if method not in (None, job.method):
        if method not in job.results:
            return None
        calls = job.results[method]["calls"]
        job = Measurement(
            state=Measurement.State.DONE, method=method, results=job.results, calls_done=calls, calls_most=calls
        )
    data: dict[str, object] = {
        "state": str(job.state),
        "method": str(job.method),
        "model": job.model,
        "providers": [],
        "progress": {"done": job.calls_done, "most": job.calls_most, "waiting": job.waiting or None},
        "error": {"code": job.error_code, "message": job.error} if job.error_code else None,
    }
    return cast(MeasurementData, data | (job.results[job.method] if job.state == Measurement.State.DONE else {}))
