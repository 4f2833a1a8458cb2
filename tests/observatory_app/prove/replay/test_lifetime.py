"""When a replay's results stay, and when they go."""

import re

from django.core.management import call_command

from observatory_app.models import Agent, Replay, ReplayedTurn
from observatory_app.prove.replay.lifetime import discard_empty
from observatory_app.prove.replay.run import Run
from observatory_app.upkeep.pruning import prune_agent
from tests.observatory_app.prove.replay.support import FIX, ferry_turn, replay, verdicts
from tests.support.api import data_of
from tests.support.jobs import work_off
from tests.support.turns import ANA, BEN, PRIVATE

SECRET = "sk-proj-" + "a1B2c3D4" * 6


def bens(number, **fields):
    return ferry_turn(number, **{"entityId": BEN, "entityName": "Ben", "roomId": PRIVATE, **fields})


def stored():
    return str([*Replay.objects.values(), *ReplayedTurn.objects.values()])


def test_results_outlast_a_repeat_of_their_turn_but_not_a_change(api, model):
    api.send(ferry_turn(1), ferry_turn(2))
    path = f"replays/{replay(api, replace=FIX)['id']}"

    api.send(ferry_turn(1, tags=["seen"]), ferry_turn(2, texts={"LEGAL": "New terms."}))

    assert verdicts(api.data(path)) == {1: "changed"}


def test_it_goes_with_its_pruned_turns(api, model):
    api.send(ferry_turn())
    path = f"replays/{replay(api, replace=FIX)['id']}"
    Agent.objects.update(max_age_days=1)

    prune_agent(Agent.objects.get())

    assert api.get(path).status_code == 404 and not ReplayedTurn.objects.exists()
    discard_empty()
    assert not Replay.objects.exists()


def test_erasure_takes_her_results_and_whatever_else_holds_her_words(api, model):
    question = "Is my sister Wilhelmina on the passenger list?"
    model.write = lambda prompt: f"Someone asked: {question}" if "passenger 3" in prompt else "Soon."
    api.send(ferry_turn(1, questionText=question, entityName="Rosalind"), bens(2), bens(3))
    kept = replay(api, without="LEGAL")["id"]
    replay(api, entityId=ANA, forbid="Wilhelmina")
    replay(api, entityId=BEN, forbid=question)

    data_of(api.delete(f"entities/{ANA}"))

    assert verdicts(api.data(f"replays/{kept}")) == {2: "same"}
    assert Replay.objects.count() == 1 and "Wilhelmina" not in stored() and ANA not in stored()


def test_a_turn_that_is_erased_while_queued_is_never_sent(api, model):
    api.send(ferry_turn(1), bens(2))
    api.post("replays", {})

    data_of(api.delete(f"entities/{ANA}"))
    work_off()

    assert not any("passenger 1" in prompt for prompt in model.prompts)


def test_a_turn_that_is_erased_while_it_runs_is_sent_no_more(api, model, monkeypatch):
    def erase_meanwhile(run, lane):
        if ReplayedTurn.objects.filter(pk=lane.row_id, turn__entity_id=ANA).exists():
            data_of(api.delete(f"entities/{ANA}"))
        return save_calls(run, lane)

    save_calls = Run._save_calls
    monkeypatch.setattr(Run, "_save_calls", erase_meanwhile)
    api.send(ferry_turn(1), bens(2))

    data = replay(api, without="LEGAL")

    assert (data["state"], verdicts(data)) == ("done", {2: "same"})
    assert sum("passenger 1" in prompt for prompt in model.prompts) == 1


def test_secrets_are_masked_in_edits_and_replies_and_later_rules_apply_too(api, model, settings):
    model.write = lambda prompt: f"Use {SECRET} and ticket ZX-991."
    api.send(ferry_turn())

    replay(api, replace={"old": "22:45", "new": SECRET})

    assert SECRET not in stored() and "ZX-991" in stored()
    settings.OBSERVATORY_MASK_PATTERNS = [re.compile(r"ZX-\d+")]
    call_command("mask")
    assert "ZX-991" not in stored()
