"""MLflow as the peer: in an environment of its own, taking each turn as a trace over OTLP."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any
from uuid import UUID

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.speed.measuring import Request, Server
from benchmarks.speed.turns import Turn

VERSION = "3.18.2"
_ENVIRONMENT = Path(__file__).parents[2] / ".cache" / "mlflow"
_QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
_EXPERIMENT = "0"


def install() -> None:
    if not (_ENVIRONMENT / "bin" / "mlflow").exists():
        subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENT], check=True)
        subprocess.run([_ENVIRONMENT / "bin" / "pip", "install", "--quiet", f"mlflow=={VERSION}"], check=True)


def serve(folder: Path) -> Server:
    (folder / "data").mkdir(exist_ok=True)
    command = [
        *(str(_ENVIRONMENT / "bin" / "mlflow"), "server", "--host", "127.0.0.1", "--port", "{port}", "--workers", "1"),
        *(
            "--backend-store-uri",
            f"sqlite:///{folder}/data/mlflow.db",
            "--artifacts-destination",
            f"{folder}/data/files",
        ),
    ]
    return Server(command, _QUIET, health="/health", log=folder / "server.log")


def as_request(batch: list[Turn]) -> Request:
    """A root span for the turn, and under it a span for each entry and each model call."""
    export = ExportTraceServiceRequest()
    spans = export.resource_spans.add().scope_spans.add().spans
    for turn in batch:
        trace_id, began = UUID(turn["interactionId"]).bytes, turn["timestamp"] * 10**6
        fields = {name: value for name, value in turn.items() if name not in ("providerEntries", "modelCalls")}
        parts: list[tuple[str, Any, Any]] = [("turn", fields, turn.get("responseText"))]
        parts += [(entry["providerName"], None, entry.get("output")) for entry in turn.get("providerEntries", ())]
        for call in turn.get("modelCalls", ()):
            parts.append(("model", {"system": call.get("system"), "prompt": call.get("prompt")}, call.get("response")))
        for number, (name, inputs, outputs) in enumerate(parts, 1):
            span = spans.add(trace_id=trace_id, span_id=number.to_bytes(8), name=name)
            span.start_time_unix_nano, span.end_time_unix_nano = began, began + 10**6
            attributes = {"mlflow.spanInputs": inputs, "mlflow.spanOutputs": outputs}
            for key, value in attributes.items():
                if value is not None:
                    span.attributes.add(key=key).value.string_value = json.dumps(value, ensure_ascii=False)
            if number > 1:
                span.parent_span_id = (1).to_bytes(8)
            else:
                span.attributes.add(key="user.id").value.string_value = turn.get("entityId", "")
    return otlp_request(export.SerializeToString())


def otlp_request(export: bytes) -> Request:
    return Request(
        "/v1/traces", export, {"Content-Type": "application/x-protobuf", "x-mlflow-experiment-id": _EXPERIMENT}
    )


def latest_of_user(entity_id: str) -> Request:
    query = {
        "locations": [{"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": _EXPERIMENT}}],
        "filter": f"metadata.`mlflow.trace.user` = '{entity_id}'",
        "max_results": 50,
        "order_by": ["timestamp_ms DESC"],
    }
    return Request("/api/3.0/mlflow/traces/search", json.dumps(query).encode(), {"Content-Type": "application/json"})


def whole_turn(turn: Turn) -> Request:
    return Request(f"/api/3.0/mlflow/traces/get?trace_id=tr-{UUID(turn['interactionId']).hex}")
