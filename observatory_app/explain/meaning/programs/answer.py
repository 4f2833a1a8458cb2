"""Answers questions about texts, one line of JSON for each, until its input ends. It runs on one thread."""

import json
import signal
import sys
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy
import onnxruntime
from tokenizers import Tokenizer

from observatory_app.explain.meaning.programs.convert import FACTS, MODEL, TOKENIZER

# An agent's turns share most of their lines. This many embeddings take 30 MB.
_KEPT_EMBEDDINGS = 20_000


class Network:
    def __init__(self, folder: str) -> None:
        self.facts = json.loads(Path(folder, FACTS).read_text())
        self._tokenizer = Tokenizer.from_file(str(Path(folder, TOKENIZER)))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self.facts["mostTokens"])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(Path(folder, MODEL), options, ["CPUExecutionProvider"])

    def run(self, *texts: str) -> Any:
        tokens = self._tokenizer.encode(*texts)
        given = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        inputs = {each.name: numpy.array([given[each.name]], numpy.int64) for each in self._session.get_inputs()}
        return self._session.run(None, inputs)[0][0]


class Answers:
    def __init__(self, entailment: str, embeddings: str = "") -> None:
        self._entailment, self._embeddings = Network(entailment), Network(embeddings) if embeddings else None
        # The keys are hashes, so that no erased word lingers here.
        self._kept: OrderedDict[int, Any] = OrderedDict()

    def weigh(self, premise: str, sentence: str) -> list[float]:
        """Returns how likely it is that the sentence follows from the premise, and that it goes against it."""
        logits = self._entailment.run(premise, sentence)
        odds = numpy.exp(logits - logits.max())
        by_label = dict(zip(self._entailment.facts["labels"], (odds / odds.sum()).tolist(), strict=True))
        return [by_label["entailment"], by_label.get("contradiction", 0)]

    def nearness(self, sentence: str, lines: list[str]) -> list[float]:
        if self._embeddings is None:
            return []
        own = self._embedding(self._embeddings, sentence)
        return [float(own @ self._embedding(self._embeddings, line)) for line in lines]

    def _embedding(self, network: Network, text: str) -> Any:
        if (vector := self._kept.pop(hash(text), None)) is None:
            mean = network.run(text).mean(axis=0)
            vector = mean / (numpy.linalg.norm(mean) or 1)
        self._kept[hash(text)] = vector
        if len(self._kept) > _KEPT_EMBEDDINGS:
            self._kept.popitem(last=False)
        return vector


def main(*folders: str) -> None:
    onnxruntime.disable_telemetry_events()
    answers = Answers(*folders)
    print(json.dumps("ready"), flush=True)
    for line in sys.stdin:
        question, *arguments = json.loads(line)
        print(json.dumps(getattr(answers, question)(*arguments)), flush=True)


if __name__ == "__main__":
    # Ctrl+C is for the server, which then ends this.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    main(*sys.argv[1:])
