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
