"""Fetches a model and converts it to ONNX, once. It prints the folder, or the problem, as JSON.

ONNX Runtime is as accurate as PyTorch and faster on a CPU, and spares the reading process PyTorch's memory.
"""

import hashlib
import json
import shutil
import signal
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

ENTAILMENT, EMBEDDINGS = "entailment", "embeddings"
MODEL, TOKENIZER, FACTS = "model.onnx", "tokenizer.json", "facts.json"
_MOST_TOKENS = {ENTAILMENT: 512, EMBEDDINGS: 128}
# Models of English have up to 128,000 tokens, and those of many languages 250,000.
_TOKENS_OF_MANY_LANGUAGES = 200_000
_TOLERANCE = 0.01


class Unusable(Exception):
    """Its text says why, for the operator."""


def converted(name: str, kind: str) -> Path:
    from huggingface_hub import cached_assets_path

    source = Path(name).expanduser()
    # A folder's files may be replaced by another model's.
    files = sorted((each.name, each.stat().st_mtime_ns) for each in source.iterdir()) if source.is_dir() else []
    identity = hashlib.sha256(repr([kind, str(source.resolve()) if files else name, files]).encode()).hexdigest()
    folder = Path(cached_assets_path("observatory", identity[:16], "onnx"))
    if not (folder / FACTS).exists():
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            _convert(str(source) if source.is_dir() else name, kind, Path(scratch))
            # The facts come last, since they say that the folder is whole.
            for file in sorted(Path(scratch).iterdir(), key=lambda each: each.name == FACTS):
                shutil.move(file, folder / file.name)
    return folder


def _convert(name: str, kind: str, folder: Path) -> None:
    import torch
    import transformers

    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    config = _config(name)
    labels = [config.id2label[at].lower() for at in range(config.num_labels)]
    if kind == ENTAILMENT and ENTAILMENT not in labels:
        raise Unusable("It is no entailment (NLI) model: none of its labels is “entailment”.")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    loader = transformers.AutoModelForSequenceClassification if kind == ENTAILMENT else transformers.AutoModel
    model = loader.from_pretrained(name, dtype=torch.float32, attn_implementation="eager").eval()
    print(f"Converting {name}, which takes about half a minute and is done once…", file=sys.stderr)
    _export(model, tokenizer, folder)
    tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))
    facts = {
        "labels": labels,
        "mostTokens": min(tokenizer.model_max_length, _MOST_TOKENS[kind]),
        "isMultilingual": len(tokenizer) >= _TOKENS_OF_MANY_LANGUAGES,
    }
    (folder / FACTS).write_text(json.dumps(facts))


def _config(name: str) -> Any:
    import transformers

    if name.startswith(("/", ".", "~")) and not Path(name).is_dir():
        raise Unusable("There is no such folder.")
    try:
        return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError):
        if Path(name).is_dir():
            raise Unusable("That folder has no config.json of a model that transformers knows.") from None
        raise Unusable("It is no folder, and the model hub has no such model or cannot be reached.") from None


def _export(model: Any, tokenizer: Any, folder: Path) -> None:
    import onnx
    import onnxruntime
    import torch

    sample, probe = (
        dict(tokenizer(text, "It is a sentence.", return_tensors="pt")) for text in ("A line.", "A longer line. " * 9)
    )
    names, path = list(sample), str(folder / MODEL)

    class InOrder(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *inputs: Any) -> Any:
            return self.model(**dict(zip(names, inputs, strict=True)))[0]

    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        axes = {name: {1: "tokens"} for name in names}
        torch.onnx.export(
            InOrder().eval(), tuple(sample.values()), path, input_names=names, dynamic_axes=axes, dynamo=False
        )
        expected = model(**probe)[0].numpy()
    # With the weights in a file of their own, those of words that never come take no memory.
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights")
    session = onnxruntime.InferenceSession(path)
    found = session.run(None, {each.name: probe[each.name].numpy() for each in session.get_inputs()})[0]
    if abs(found - expected).max() > _TOLERANCE:
        raise Unusable("Converted to ONNX, it gives other answers. Choose another model.")


def main(name: str, kind: str) -> None:
    try:
        print(json.dumps({"folder": str(converted(name, kind))}))
    except Unusable as error:
        print(json.dumps({"problem": str(error)}))
    except Exception as error:
        print(json.dumps({"problem": f"It failed with {type(error).__name__}: {str(error).splitlines()[0][:300]}"}))


if __name__ == "__main__":
    # Ctrl+C is for the server, which then ends this.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    main(*sys.argv[1:])
