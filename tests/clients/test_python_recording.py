import asyncio
import dataclasses
import datetime
import inspect
import threading

import pytest

from tests.clients.proxy import until

pytestmark = pytest.mark.once


def test_a_turn_has_its_providers_calls_and_replies(connect, stored):
    observatory = connect()

    @observatory.provider("STOCK", enhance=lambda output: {"description": f"{output['values']['tins']} tins"})
    def stock():
        return {"text": 'Oolong: 3 "tins"\non the top shelf 🍵', "values": {"tins": 3}, "data": {"shelf": 9}}

    assert stock()["data"] == {"shelf": 9}  # outside a turn it is only a function
    with observatory.turn("Any oolong?", entity_id="Priya", room_id=17, room_name="#shop", tags=["tea"]) as turn:
        stock()
        messages = [{"role": "system", "content": stock()["text"]}, {"role": "user", "content": "Any oolong?"}]
        with turn.model_call(messages, model="small") as call:
            call.response, call.input_tokens, call.output_tokens = "Three tins.", 20, 3
        turn.model_call("  Judge: Three tins.\n", response="Fine", purpose="other")
        turn.thought, turn.actions = "Check the shelf.", ["REPLY"]
        turn.reply("Three tins.")
        turn.reply("Want one?")

    found = stored(observatory, turn)
    expected = {
        "status": "responded",
        "agentName": "Wren",
        "entityName": "Priya",
        "roomName": "#shop",
        "thought": "Check the shelf.",
        "responseText": "Three tins.\n\nWant one?",
        "actions": ["REPLY"],
        "tags": ["tea"],
    }
    assert found | expected == found
    [entry], [main, other] = found["providerEntries"], found["modelCalls"]
    assert (entry["runs"], entry["reachedPrompt"], entry["enhanced"]["description"]) == (2, True, "3 tins")
    assert (entry["output"]["values"], entry["output"]["data"]) == ({"tins": 3}, {})
    assert main["prompt"] == f"system: {stock()['text']}\n\nuser: Any oolong?"
    assert (main["purpose"], main["usage"]) == ("reply", {"inputTokens": 20, "outputTokens": 3})
    assert (other["prompt"], other["durationMs"]) == ("  Judge: Three tins.\n", None)


def test_concurrent_tasks_keep_their_own_turns(connect, stored):
    observatory = connect()

    @observatory.provider
    async def order(name, everyone):
        await everyone.wait()
        return f"Order of {name}"

    async def serve(name, everyone):
        async with observatory.turn(name) as turn:
            await asyncio.gather(order(name, everyone))
            await asyncio.to_thread(lambda: observatory.current_turn.reply(name))
        return turn

    async def main():
        everyone = asyncio.Barrier(3)
        return await asyncio.gather(*(serve(name, everyone) for name in ("Ann", "Bo", "Cy")))

    assert inspect.iscoroutinefunction(order)
    for turn in asyncio.run(main()):
        found = stored(observatory, turn)
        entries = [(entry["providerName"], entry["output"]["text"]) for entry in found["providerEntries"]]
        assert entries == [("ORDER", f"Order of {found['questionText']}")]
        assert found["responseText"] == found["questionText"]


@pytest.mark.parametrize(
    ("error", "status"),
    [(KeyError("tin"), "failed"), (TimeoutError(), "timeout"), (asyncio.CancelledError(), "failed")],
)
def test_an_exception_passes_through_and_is_recorded(connect, stored, error, status):
    observatory = connect()

    @observatory.provider
    def kettle():
        raise error

    with pytest.raises(type(error)) as raised, observatory.turn("Tea?") as turn, turn.model_call("Prompt"):
        kettle()
    found = stored(observatory, turn)
    assert (raised.value, found["status"], observatory.current_turn) == (error, status, None)
    assert found["error"] == found["providerEntries"][0]["error"] == found["modelCalls"][0]["error"]
    assert found["error"].startswith(type(error).__name__)


def test_a_long_turn_shows_as_running_and_is_sent_without_a_flush(connect, server):
    observatory = connect()

    def statuses():
        return [turn["status"] for turn in server.data(f"/api/agents/{observatory.agent_id}/turns")["turns"]]

    with observatory.turn("Still there?"):
        assert until(statuses) == ["running"]
    until(lambda: statuses() == ["silent"])


def test_odd_values_are_marked_and_left_as_they_were(connect, stored, caplog):
    @dataclasses.dataclass
    class Tin:
        grams: int

    class Broken(dict):
        def items(self):
            raise RuntimeError("no peeking")

    numbers = iter([1, 2])
    values = {
        "big": 123456789012345678901,
        "huge": 10**5000,
        "nan": float("nan"),
        "half": "tea \ud83c",
        (1, 2): {datetime.date(2026, 1, 2)},
        "tin": Tin(50),
        "broken": Broken(),
        "numbers": numbers,
        "lock": threading.Lock(),
    }
    values["self"] = values
    observatory = connect()
    odd = observatory.provider("ODD", enhance=lambda _: 1 / 0)(lambda: {"text": "Odd", "values": values})
    with observatory.turn(["not", "text"], entity_id="\ud83c") as turn:
        assert odd()["values"] is values
        turn.actions = "REPLY"
        turn.model_call(object(), purpose="pondering").input_tokens = "many"
        values["tin"].grams = 0

    found = stored(observatory, turn)
    assert found["providerEntries"][0]["output"]["values"] == {
        "big": 123456789012345678901,
        "huge": "[integer of 16610 bits]",
        "nan": "NaN",
        "half": "tea \ufffd",
        "[1, 2]": ["2026-01-02"],
        "tin": {"grams": 50},
        "broken": "[unreadable: RuntimeError: no peeking]",
        "numbers": "[list_iterator]",
        "lock": "[lock]",
        "self": "[circular]",
    }
    assert (found["actions"], list(numbers)) == (["REPLY"], [1, 2])
    assert "The enhancer of ODD raised ZeroDivisionError" in caplog.text
    assert "not 'pondering'" in caplog.text


def test_no_secret_leaves_the_process(connect, stored, proxy, server):
    secrets = ['plüm "zq7" kettle', "90817263", "overlap-one", "one-more-time", "responded", "short", None]
    observatory = connect(url=proxy.url, secrets=secrets, capture_data=True)
    with observatory.turn(f"overlap-one-more-time short {server.key}") as turn:
        turn.note_provider("LEAK", {"text": {"as": secrets[0]}, "data": {secrets[0]: [90817263]}})
        turn.reply("?q=pl%C3%BCm%20%22zq7%22%20kettle")
    found = stored(observatory, turn)
    assert not any(part in proxy.requests[-1].text for part in ("zq7", "90817263", "more-time", server.key))
    assert (found["questionText"], found["responseText"]) == ("[masked] short [masked]", "?q=[masked]")
    assert found["providerEntries"][0]["output"]["data"] == {"[masked]": ["[masked]"]}
    assert found["status"] == "responded"


def test_tools_are_steps_with_their_arguments(connect, stored):
    observatory = connect()

    class Shop:
        @observatory.tool("weigh")
        async def weigh_tin(self, tea, *, unit):
            return {"text": f"50 {unit} of {tea}"}

    with observatory.turn("Tea?", metadata={"release": "1.4"}) as turn:
        turn.metadata["plan"] = {"tier": 2}
        for _ in range(2):
            assert asyncio.run(Shop().weigh_tin("oolong", unit="g")) == {"text": "50 g of oolong"}
        with pytest.raises(KeyError), turn.tool_call("pour", '{"cups": 2}', tool_call_id="c7"):
            raise KeyError("cup")

    found = stored(observatory, turn)
    weighed, again, poured = found["providerEntries"]
    assert found["metadata"] == {"release": "1.4", "plan.tier": 2}
    assert (weighed["providerName"], weighed["kind"], again["runs"]) == ("tool:weigh", "tool", 1)
    assert weighed["arguments"] == {"tea": "oolong", "unit": "g"}
    assert weighed["output"]["text"] == '{"text": "50 g of oolong"}'
    assert (poured["arguments"], poured["toolCallId"], poured["error"]) == ({"cups": 2}, "c7", "KeyError: 'cup'")


@pytest.mark.parametrize("later_by", ["the same client", "the same client, with the question", "another client"])
def test_a_block_that_only_replies_wipes_nothing(connect, stored, later_by):
    observatory = connect()
    asked = {"question": "Tea?", "entity_id": 7, "room_id": "shop"}
    with observatory.turn(**asked, entity_name="Priya", interaction_id=1, tags=["vip"], metadata={"a": 1}) as turn:
        turn.note_provider("STOCK", "Oolong: 3 tins")
        turn.model_call("Oolong: 3 tins", response="Yes", purpose="reply")
        turn.thought, turn.actions = "Look.", ["REPLY"]
    before = stored(observatory, turn)

    later = connect(agent_id=observatory.agent_id) if later_by == "another client" else observatory
    with later.turn(interaction_id=1, **asked if "question" in later_by else {}) as turn:
        turn.reply("Yes")
    assert stored(later, turn) == before | {"status": "responded", "responseText": "Yes"}


def test_blocks_with_one_id_add_up_even_while_they_are_queued(connect, stored):
    observatory = connect()
    with observatory.turn(interaction_id=1, tags=["early"]):
        pass
    with observatory.turn("Tea?", interaction_id=1, room_id="shop", tags=["vip"]) as turn:
        turn.note_provider("STOCK", "Oolong")
        turn.reply("One moment.")
    with observatory.turn("Cake?", interaction_id=1, room_id="cafe") as other:
        other.reply("No.")
    with observatory.turn(interaction_id=1) as late:
        late.reply("Yes.")
    with observatory.turn(interaction_id=1, tags=["late"]):
        pass

    found = stored(observatory, turn)
    assert (found["responseText"], found["status"]) == ("One moment.\n\nYes.", "responded")
    assert (found["tags"], len(found["providerEntries"])) == (["early", "vip", "late"], 1)


def test_a_tag_that_was_posted_before_its_turn_stays(connect, stored, server):
    observatory = connect()
    server.data(f"/api/agents/{observatory.agent_id}/turns", {"turns": [{"interactionId": "m1", "tags": ["vip"]}]})
    with observatory.turn("Tea?", interaction_id="m1") as turn:
        pass
    found = stored(observatory, turn)
    assert (found["tags"], found["status"]) == (["vip"], "silent")


def test_steps_know_the_tool_and_the_agent_that_they_ran_in(connect, stored):
    observatory = connect()

    @observatory.agent
    async def finder(task):
        await asyncio.sleep(0)
        observatory.current_turn.model_call(task, response="Found.")
        return f"{task}: shelf 9"

    @observatory.tool
    async def ask(task):
        return await finder(task)

    async def work():
        async with observatory.turn("Two teas?") as turn:
            with turn.agent("planner"):
                await asyncio.gather(ask("oolong"), ask("sencha"))
            turn.model_call("Give it a title.")
        return turn

    found = stored(observatory, asyncio.run(work()))
    steps = {each["stepId"]: each for name in ("agentRuns", "providerEntries", "modelCalls") for each in found[name]}
    for call in found["modelCalls"][:2]:
        run = steps[call["parentStepId"]]
        tool = steps[run["parentStepId"]]
        assert (call["agent"], run["responseText"]) == ("finder", f"{call['prompt']}: shelf 9")
        assert (tool["arguments"], tool["agent"]) == ({"task": run["questionText"]}, "planner")
        assert steps[tool["parentStepId"]]["startedAt"] <= tool["startedAt"] <= call["startedAt"]
    assert not found["modelCalls"][2].keys() & {"agent", "parentStepId"}
    assert found["status"] == "acted"


def test_a_turn_that_waits_is_ended_by_a_later_block_with_its_trace_id(connect, stored):
    observatory, trace_id = connect(), "5e0c41d2a7b94c3e8f61b20d9a7c3e15"
    with observatory.turn("Refund it.", interaction_id=trace_id) as turn:
        turn.wait()
    assert (turn.id.replace("-", ""), stored(observatory, turn)["status"]) == (trace_id, "waiting")
    with observatory.turn(interaction_id=trace_id) as later:
        later.reply("Refunded.")
    observatory.score(trace_id, "helpful", True)
    found = stored(observatory, turn)
    assert (found["status"], [score["name"] for score in found["scores"]]) == ("responded", ["helpful"])


def test_a_room_is_scored_by_its_own_name(connect, stored):
    observatory = connect()
    with observatory.turn("Refund it.", room_id="desk 7") as turn:
        turn.reply("No.")
    observatory.score_room("desk 7", "solved", False, author=17)
    stored(observatory, turn)
    (room,) = observatory._read("/rooms", score="solved=false")["rooms"]
    assert (room["turns"], room["scores"][0]["author"]) == (1, "17")
