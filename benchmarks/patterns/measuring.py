import io
import itertools
import random
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from uuid import UUID, uuid4

from django.core.management import call_command
from django.test import Client, override_settings

from benchmarks.speed import turns as made
from observatory_app.access.keys import make_key
from observatory_app.models import Agent, ApiKey, RoomScore, Score, Turn
from observatory_app.models.flags import Flag
from observatory_app.notice.findings.patterns.outcomes import Outcome
from observatory_app.notice.findings.patterns.ranking import Ranking
from observatory_app.notice.findings.patterns.samples import Sample, Unit, read_sample
from observatory_app.notice.findings.patterns.shapes import quoted, spoken
from observatory_app.record.recording import record_batch

_SHOWN, _REPEATS, _BATCH, _TURNS_A_ROOM = 5, 5, 1_000, 7


def measure_file(path: Path, score: str, shuffles: int) -> Iterator[str]:
    call_command("import_turns", path, agent=path.name, score=[score], stdout=io.StringIO(), stderr=io.StringIO())
    agent = Agent.objects.get(name=path.name)
    sample = read_sample(agent, agent.turn_set.all(), Outcome(score, "room"))
    yield f"{sample.bad} of {sample.total} rooms are bad."
    for each in Ranking(sample).patterns()[:_SHOWN]:
        figures = f"{each.held.bad} of {each.held.total}, against {each.rest.bad} of {each.rest.total}"
        yield f"{spoken(each.trait)} {quoted(each.trait)[:60]}: {figures}; corrected chance {each.chance:.2g}"
    chance, outcomes = random.Random(0), [unit.is_bad for unit in sample.units]
    longest = max(len(unit.records) for unit in sample.units)
    ways: dict[str, Callable[[], list[bool]]] = {
        "Shuffled outcomes": lambda: chance.sample(outcomes, len(outcomes)),
        "Outcomes that follow length alone": lambda: [
            chance.random() < 2 * len(unit.records) / longest for unit in sample.units
        ],
    }
    for name, make in ways.items():
        false = sum(_has_significant(sample, make()) for _ in range(shuffles))
        yield f"{name} give a significant pattern in {false} of {shuffles} runs."
    yield _timed(agent, f"score={score}")


def measure_speed(make: Callable[[int], Iterator[made.Turn]], count: int) -> Iterator[str]:
    """Every turn and every room has a score, and one in twenty is bad."""
    agent_id, turns = uuid4(), enumerate(make(count))
    while batch := list(itertools.islice(turns, _BATCH)):
        record_batch(agent_id, [turn | {"agentId": None, "roomId": at // _TURNS_A_ROOM} for at, turn in batch])
    agent, chance = Agent.objects.get(uuid=agent_id), random.Random(0)

    def fields(name: str, timestamp: int) -> dict[str, object]:
        is_bad = chance.random() < 0.05
        given = {"name": name, "value": not is_bad, "is_boolean": True, "is_bad": is_bad, "timestamp": timestamp}
        return given | {"agent": agent, "author_id": UUID(int=0)}

    rows = list(agent.turn_set.values_list("pk", "interaction_id", "room_id", "timestamp"))
    Score.objects.bulk_create(
        Score(turn_id=pk, interaction_id=key, **fields("feedback", at)) for pk, key, _, at in rows
    )
    rooms = {room_id: at for _, _, room_id, at in rows if room_id}
    RoomScore.objects.bulk_create(RoomScore(room_id=key, **fields("solved", at)) for key, at in rooms.items())
    Turn.objects.filter(agent=agent, scores__is_bad=True).update(flags=Flag.BAD_SCORE.value)
    yield f"{count:,} turns in {len(rooms):,} rooms:"
    yield from (_timed(agent, query) for query in ("", "score=feedback", "score=solved"))


def _has_significant(sample: Sample, outcomes: list[bool]) -> bool:
    units: list[Unit] = [replace(unit, is_bad=is_bad) for unit, is_bad in zip(sample.units, outcomes, strict=True)]
    patterns = Ranking(Sample(sample.outcome, units, sum(outcomes), len(units))).patterns()
    return any(each.is_significant for each in patterns)


@override_settings(ALLOWED_HOSTS=["*"])
def _timed(agent: Agent, query: str) -> str:
    client, took = Client(headers={"X-API-KEY": make_key(ApiKey(name="bench", scopes=["read"]), actor="bench")}), []
    for _ in range(_REPEATS):
        began, cpu = time.perf_counter(), time.process_time()
        data = client.get(f"/api/agents/{agent.uuid}/patterns?{query}").json()["data"]
        took.append((time.perf_counter() - began, time.process_time() - cpu))
    seconds, cpu = map(statistics.median, zip(*took, strict=True))
    read = f"{data['total']} {data['unit']}s, {data['withLines']} with lines"
    return f"GET /patterns?{query} takes {seconds:.2f} s ({cpu:.2f} s of CPU), and reads {read}."
