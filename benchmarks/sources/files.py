import csv
import io
import json
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from django.core.management import call_command
from xopen import xopen

from benchmarks.sources.airline import measure_codes, measure_planted
from benchmarks.sources.flagged import flags_in
from benchmarks.sources.labelled import measure_begin, measure_summedits
from benchmarks.sources.marked import measure_marked, read_answer
from observatory_app.explain.meaning.model import Model
from observatory_app.explain.meaning.readings import read_turn
from observatory_app.explain.sources.arguments import ArgumentTracer
from observatory_app.explain.sources.checking import flags_earned
from observatory_app.explain.sources.pieces import Reader
from observatory_app.explain.sources.prompts import read_for_tracing
from observatory_app.explain.sources.tracing import Tracer
from observatory_app.models import Agent, Turn
from observatory_app.models.flags import CHECKED_FLAGS, Flag
from observatory_app.storage.reads import with_prompts
from observatory_app.upkeep.pruning import delete_agent


def measure_file(path: Path, model: Model | None, *, lists_flags: bool) -> Iterator[str]:
    rows = _rows(path)
    if "begin_label" in rows[0]:
        yield from measure_begin(rows, model)
    elif "doc" in rows[0]:
        yield from measure_summedits(rows, model)
    elif "summary" in rows[0]:
        yield from _shares(measure_marked([read_answer(row) for row in rows], model))
    else:
        yield from _measure_turns(path, model, lists_flags)


def _rows(path: Path) -> list[dict[str, Any]]:
    with xopen(path, encoding="utf-8") as file:
        if ".tsv" in path.suffixes:
            return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        return [json.loads(line) for line in file]


def _measure_turns(path: Path, model: Model | None, lists_flags: bool) -> Iterator[str]:
    for agent in Agent.objects.all():
        delete_agent(agent)
    call_command("import_turns", path, agent=path.name, stdout=io.StringIO(), stderr=io.StringIO())
    turns = list(with_prompts(Turn.objects.select_related("agent")))
    reader, earned = Reader(), list[int]()
    if model:
        for turn in turns:
            read_turn(model, turn.pk)
    yield _cpu(
        "check a turn in the background", turns, lambda t: earned.append(flags_earned(read_for_tracing(t), reader))
    )
    yield _cpu("trace a turn with its trails", turns, _trace)
    checked = (flag for flag in Flag if flag.value & CHECKED_FLAGS)
    yield from _shares(
        {f"Turns flagged {f.label}": (sum(bool(e & f.value) for e in earned), len(turns)) for f in checked}
    )
    yield from _shares(measure_codes(map(read_for_tracing, turns)))
    planted = measure_planted(map(read_for_tracing, turns))
    yield from _shares(
        {f"A changed price or time is {each}": (n, planted.total()) for each, n in planted.most_common()}
    )
    for number, turn in enumerate(turns, 1) if lists_flags else ():
        yield from (f"Turn {number}: {each}" for each in flags_in(read_for_tracing(turn)))


def _trace(turn: Turn) -> None:
    tracer = Tracer(read_for_tracing(turn))
    tracer.sentences(), tracer.handovers(), ArgumentTracer(tracer).arguments()


def _cpu(name: str, turns: list[Turn], work: Callable[[Turn], object]) -> str:
    times = []
    for turn in turns:
        began = time.process_time()
        work(turn)
        times.append(1000 * (time.process_time() - began))
    times.sort()
    spread = f"median {statistics.median(times):.1f} ms, p95 {times[len(times) * 95 // 100]:.0f}, most {times[-1]:.0f}"
    return f"CPU to read and {name}, of {len(times)}: {spread}"


def _shares(counts: dict[str, tuple[int, int]]) -> Iterator[str]:
    return (f"{name}: {count / whole:.1%} ({count:,} of {whole:,})" for name, (count, whole) in counts.items())
