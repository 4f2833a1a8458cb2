import random

import pytest

from observatory_app.models import Agent, Enhancement, Job, ProviderEntry, SearchText, Tally, Turn
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.writes import remove_turns
from observatory_app.text.times import HOUR
from observatory_app.upkeep import pruning, rebuild
from tests.support.jobs import work_off
from tests.support.turns import AGENT, ANA, BEN, ENHANCED, LOBBY, PRIVATE, START, entry, prompted
from tests.support.writers import TURNS, Writers
from timeline_app.models import Activity, TimelineEntry

DERIVED = (Tally, Activity, ProviderEntry, Enhancement, SearchText, TimelineEntry)


def varied(number, chance):
    user, name = chance.choice([(ANA, "Ana"), (BEN, "Ben")])
    sent = prompted(number, entityId=user, entityName=name, roomId=chance.choice([LOBBY, PRIVATE]))
    sent["providerEntries"].append(entry(f"P{chance.randrange(3)}", "Cheerful.", enhanced=ENHANCED))
    return sent | {"timestamp": START + chance.randrange(60 * HOUR), "actions": [chance.choice("ABC")]}


def derived_tables():
    def rows(model):
        columns = [each.attname for each in model._meta.fields if each.name not in ("id", "generation")]
        found = [dict(row) for row in model.objects.values(*columns)]
        for row in found:
            if "counts" in row:
                row["counts"] = sorted((group, sorted(names.items())) for group, names in row["counts"].items())
        return sorted(found, key=repr)

    columns = list(Turn.objects.order_by("pk").values_list("labels", "prompt_tokens"))
    return [*map(rows, DERIVED), columns, Agent.objects.get().entry_count]


def rebuild_now(between_steps=lambda *_: None):
    rebuild.start_rebuild(Agent.objects.get())
    rebuild.finish_rebuild(Agent.objects.get(), between_steps)


@pytest.fixture
def filled(api, settings, monkeypatch):
    monkeypatch.setattr(rebuild, "TURNS_PER_STEP", 4)
    settings.OBSERVATORY_MAX_ENTRIES = 40
    chance = random.Random(1)
    api.send(*(varied(number, chance) for number in range(30)))


def test_it_remakes_every_derived_table(filled):
    before = derived_tables()
    for model in (ProviderEntry, Enhancement, SearchText, TimelineEntry):
        model.objects.all().delete()
    Tally.all_generations.update(turns=99)
    Activity.all_generations.update(turns=99, name="Wrong")
    Turn.objects.update(labels="", prompt_tokens=0)
    Agent.objects.update(entry_count=7)
    steps = []

    rebuild_now(lambda *progress: steps.append(progress))

    assert derived_tables() == before
    assert steps == [(done, 30) for done in (*range(4, 30, 4), 30)]
    assert Tally.all_generations.count() == len(before[0])


@pytest.mark.parametrize("seed", range(4))
def test_totals_are_right_during_and_after_it_whatever_is_written_meanwhile(filled, api, seed):
    chance = random.Random(seed)

    def write(*_):
        api.send(*(varied(chance.randrange(45), chance) for _ in range(3)))
        with agent_transaction(Agent.objects.get().uuid) as agent:
            remove_turns(agent, Turn.objects.filter(pk=chance.choice(Turn.objects.order_by("pk")).pk))
        assert api.data("plugins/observatory/providers")["turns"] == Turn.objects.count()

    rebuild_now(write)

    beside_writes = derived_tables()
    rebuild_now()
    assert beside_writes == derived_tables()


def test_a_server_finishes_one_that_was_interrupted(filled):
    before = derived_tables()
    with pytest.raises(ZeroDivisionError):
        rebuild_now(lambda done, _: done < 12 or 1 / 0)
    assert derived_tables() == before

    work_off()

    assert derived_tables() == before
    assert (Agent.objects.get().generation, Job.objects.count()) == (1, 0)


def test_it_does_not_bring_a_deleted_agent_back(filled):
    rebuild.start_rebuild(Agent.objects.get())
    pruning.delete_agent(Agent.objects.get())

    work_off()

    assert (Agent.objects.count(), Job.objects.count()) == (0, 0)


def test_an_erasure_in_the_middle_of_one_leaves_no_name_in_any_generation(filled, api):
    rebuild_now(lambda done, _: done == 12 and api.delete(f"entities/{BEN}"))

    assert set(Activity.all_generations.values_list("name", flat=True)) == {"Ana", ""}


@pytest.mark.release
def test_the_command_runs_beside_a_server_that_is_recording(install):
    install.load([prompted(number) for number in range(900)])
    server = install.serve()

    with Writers(server, 2, pause=0.05) as writers:
        printed = install.run("rebuild").stdout

    assert f"{AGENT}: rebuilt from" in printed
    assert set(writers.statuses) == {200}
    total = server.data(TURNS.replace("turns", "plugins/observatory/providers"))["turns"]
    assert total == 900 + len(writers.acknowledged)
    assert "No agent" in install.run("rebuild", "--agent", ANA, check=False).stderr
