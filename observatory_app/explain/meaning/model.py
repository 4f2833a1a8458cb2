"""The model that reads for meaning, as this process sees it: a program that it starts, asks and stops."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings

from observatory_app.explain.meaning.programs import convert

RULES_ONLY = ("rules", "off")
_EMBEDDINGS = "sentence-transformers/all-MiniLM-L6-v2"
_EMBEDDINGS_OF_MANY_LANGUAGES = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_PACKAGES = ("torch", "transformers", "onnx", "onnxruntime")
_QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1", "TOKENIZERS_PARALLELISM": "false"}
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_LOW_PRIORITY = 15


class ModelProblem(Exception):
    """Its text says why the model cannot read, for the operator."""


class Weights(NamedTuple):
    follows: float
    contradicts: float


def chosen_name() -> str:
    """Returns the name under which verdicts are kept, or "" if no model is set. A folder's path is not shown."""
    setting: str = settings.OBSERVATORY_CHECKER
    if setting in RULES_ONLY:
        return ""
    path = Path(setting).expanduser()
    return path.resolve().name if path.is_absolute() or path.is_dir() else setting


class Model:
    def __init__(self) -> None:
        self.name, self.is_multilingual = chosen_name(), False
        self._process: subprocess.Popen[str] | None = None
        self._lock, self._is_stopped = threading.Lock(), False

    def load(self, say: Callable[[str], None]) -> None:
        if not all(map(find_spec, _PACKAGES)):
            raise ModelProblem("The extra `meaning` is not installed. `make meaning` installs it.")
        say(f"Loading {self.name}, to read for meaning…")
        folders = [self._converted(settings.OBSERVATORY_CHECKER, convert.ENTAILMENT)]
        self.is_multilingual = json.loads(Path(folders[0], convert.FACTS).read_text())["isMultilingual"]
        usual = _EMBEDDINGS_OF_MANY_LANGUAGES if self.is_multilingual else _EMBEDDINGS
        embeddings = settings.OBSERVATORY_CHECKER_EMBEDDINGS or usual
        try:
            folders.append(self._converted(embeddings, convert.EMBEDDINGS))
        except ModelProblem as problem:
            if self._is_stopped:
                raise
            say(f"Lines are found by their words alone, since {embeddings} cannot be loaded. {problem}")
        self._start("answer", *folders)
        self._read()
        say(f"{self.name} is ready.")

    def weigh(self, premise: str, sentence: str) -> Weights:
        return Weights(*self._ask("weigh", premise, sentence))

    def nearness(self, sentence: str, lines: list[str]) -> list[float]:
        """Returns each line's cosine with the sentence, or nothing if there are no embeddings."""
        return list(self._ask("nearness", sentence, lines))

    def wait(self) -> None:
        """Returns once the program has ended."""
        if self._process:
            self._process.wait()

    def stop(self) -> None:
        self._is_stopped = True
        self._end()

    def _converted(self, name: str, kind: str) -> str:
        self._start("convert", name, kind)
        answer = self._read()
        if "problem" in answer:
            raise ModelProblem(answer["problem"])
        return str(answer["folder"])

    def _start(self, program: str, *arguments: str) -> None:
        self._end()
        root = str(Path(__file__).parents[3])
        paths = os.pathsep.join(filter(None, [root, os.environ.get("PYTHONPATH")]))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{convert.__package__}.{program}", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | _QUIET | _ONE_THREAD | {"PYTHONPATH": paths},
        )
        if hasattr(os, "setpriority"):
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self._process.pid, _LOW_PRIORITY)
        if self._is_stopped:
            self._end()

    def _end(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def _ask(self, *question: object) -> Any:
        with self._lock:
            if self._process and self._process.stdin:
                # If the program has ended, reading its answer says so.
                with suppress(OSError):
                    print(json.dumps(question), file=self._process.stdin, flush=True)
            return self._read()

    def _read(self) -> Any:
        if self._process and self._process.stdout and (line := self._process.stdout.readline()):
            return json.loads(line)
        raise ModelProblem("Its process ended, perhaps for lack of memory.")
