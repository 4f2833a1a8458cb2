from typing import cast

from observatory_app.models import Measurement
from observatory_app.prove.measuring.responses import readable
from observatory_app.prove.measuring.shapes import Explained, MeasurementData
from observatory_app.prove.measuring.subject import Subject

_EXPLAINED_CHARS = 2000


def present_explained(subject: Subject) -> Explained:
    explained: Explained = {"part": subject.target.part, "text": readable(subject.target)[:_EXPLAINED_CHARS]}
    if made := subject.tool_call:
        explained["toolCall"] = {
            "call": made.name.call,
            "toolCallId": made.name.tool_call_id,
            "tool": made.deed.tool,
            "nth": made.name.nth or 0,
            "madeBy": made.at,
        }
    return explained


def present_measurement(measurement: Measurement, method: str | None = None) -> MeasurementData | None:
    """Returns the latest attempt. If `method` is not that attempt's, returns that method's last result or None."""
    if method not in (None, measurement.method):
        if method not in measurement.results:
            return None
        calls = measurement.results[method]["calls"]
        measurement = Measurement(
            state=Measurement.State.DONE, method=method, results=measurement.results, calls_done=calls, calls_most=calls
        )
    data: dict[str, object] = {
        "state": measurement.current_state,
        "method": str(measurement.method),
        "model": measurement.model,
        "providers": [],
        "progress": {
            "done": measurement.calls_done,
            "most": measurement.calls_most,
            "waiting": measurement.waiting or None,
        },
        "error": {"code": measurement.error_code, "message": measurement.error} if measurement.error_code else None,
    }
    return cast(
        MeasurementData,
        data | (measurement.results[measurement.method] if measurement.state == Measurement.State.DONE else {}),
    )
