"""Carries out one measurement."""

from functools import partial

from observatory_app.models import Measurement, Turn
from observatory_app.prove.llm.config import ModelConfig, is_same_model
from observatory_app.prove.llm.endpoint import Endpoint
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.llm.scorers import UNSCORABLE, Scorer, find_scorer
from observatory_app.prove.llm.transport import Transport
from observatory_app.prove.llm.writing import Writer
from observatory_app.prove.measuring.calls import Calls, Scores
from observatory_app.prove.measuring.estimates import estimate_for
from observatory_app.prove.measuring.methods.scoring import measure_by_scoring
from observatory_app.prove.measuring.methods.whatif import measure_by_whatif
from observatory_app.prove.measuring.progress import Progress, Withdrawn
from observatory_app.prove.measuring.serializers import present_explained
from observatory_app.prove.measuring.shapes import Result
from observatory_app.prove.measuring.subject import subject_of
from observatory_app.prove.measuring.tool_calls import ToolCallName
from observatory_app.storage.reads import read_prompts, with_prompts
from observatory_app.text import times

Method = Measurement.Method


def measure(progress: Progress, measurement: Measurement, config: ModelConfig) -> None:
    turn = with_prompts(Turn.objects.filter(pk=measurement.pk)).first()
    if turn is None:
        raise Withdrawn
    tool_call = measurement.tool_call and ToolCallName(*measurement.tool_call)
    subject = subject_of(read_prompts(turn), measurement.sentence, tool_call)
    with Transport(config, progress.tick) as transport:
        endpoint = Endpoint(transport)
        model = endpoint.identify()
        scorer = _scorer(endpoint, measurement.method)
        method = Method.SCORE if scorer else Method.WHATIF
        finished = measurement.finished_calls if model == measurement.model else {}
        most = estimate_for(subject, method).calls
        progress.write(method=method, model=model, calls_most=most, finished_calls=finished)
        calls = Calls(finished, partial(_save, progress, most))
        if scorer:
            verdicts = measure_by_scoring(subject, Scores(calls, scorer, subject.target))
        else:
            verdicts = measure_by_whatif(subject, calls, Writer(endpoint))
    result: Result = {
        **verdicts,
        "model": model,
        "proxy": not is_same_model(model, subject.call.model),
        "explained": present_explained(subject),
        "notes": sorted(calls.notes),
        "calls": len(calls.used),
        "finishedAt": times.now(),
    }
    progress.write(
        state=Measurement.State.DONE,
        results={**measurement.results, method: result},
        finished_calls={key: call for key, call in finished.items() if key not in calls.used},
        calls_done=len(calls.used),
        calls_most=len(calls.used),
    )


def _scorer(endpoint: Endpoint, method: str) -> Scorer | None:
    try:
        return None if method == Method.WHATIF else find_scorer(endpoint)
    except ModelError as error:
        if method == Method.AUTO and error.code in UNSCORABLE:
            return None
        raise


def _save(progress: Progress, most: int, calls: Calls) -> None:
    progress.so_far = f"{len(calls.used)} of at most {most} calls"
    # A refusal is not kept, so that the next try asks again.
    kept = {key: call for key, call in calls.finished.items() if not call.get("fault")}
    progress.write(finished_calls=kept, calls_done=len(calls.used))
