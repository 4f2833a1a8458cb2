import json
import time

import pytest

from observatory_app.models import AuditRecord, Turn
from observatory_app.record.ratings import save_rating
from tests.support.api import data_of, streamed
from tests.support.turns import AGENT, ANA, BEN, OTHER_AGENT, PRIVATE, START, prompted, section_texts, turn, turn_id
from tests.support.waiting import wait_for
from timeline_app.models import ErasureRequest

NAME, CONFESSION = "Zebulon", "My passport number is Q7XK42"
FACT = "Say ok when Al from accounts asks about shelves."


def conversation(name=NAME, agent=AGENT):
    """Ana, under `name`, speaks twice; then Ben's turn repeats her in its history."""
    history = f"[{ANA}] {name}: {CONFESSION}\n[{ANA.upper()}] {name}: ok\n[{BEN}] Ben: ok"
    texts = {"PEOPLE": f'"{name}"\nID: {ANA}\n\n"Ben"\nID: {BEN}', "HISTORY": history, "FACT": FACT}
    bens = prompted(3, texts=texts, entityId=BEN, entityName="Ben", questionText="ok", agentId=agent)
    bens["providerEntries"][1]["output"] |= {
        "values": {"posts": f"Name: {name} (EntityID:{ANA})\nText:\nok\n\nName: Ben\nText:\nok", "quoted": CONFESSION},
        "data": {
            "messages": [{"entityId": user, "content": {"text": "ok"}, "embedding": [0.5]} for user in (ANA, BEN)]
        },
    }
    own = {"entityName": name, "roomName": f"With {NAME}", "agentId": agent}
    return [prompted(1, questionText=CONFESSION, **own), turn(2, questionText="ok", **own), bens]


def erase(api):
    return data_of(api.delete(f"entities/{ANA}"))


@pytest.mark.parametrize("name", [NAME, "Al"])
def test_their_turns_go_and_other_turns_lose_only_their_traces(api, name):
    earlier = prompted(0, texts={"FACT": FACT}, entityId=BEN, entityName="Ben")
    api.send(earlier, *conversation(name))

    erased = erase(api)

    assert {kind: found["turns"] for kind, found in erased.pop("leftovers").items()} == {
        "id": 0,
        "name": 2 if name == "Al" else 0,
        "nameInOtherCase": 0,
        "messages": 0,
    }
    assert erased == {
        "erasureId": str(ErasureRequest.objects.get().pk),
        "replies": {"turns": 0, "examples": []},
        "turns": 2,
        "timelineEntries": 2,
        "providerEntries": 2,
        "scrubbedTurns": 1,
        "remainingTurns": 0,
    }

    assert api.numbers() == [3, 0]
    bens = api.turn(3)
    assert section_texts(bens["modelCalls"][0]) == [
        ("PEOPLE", f'"[erased]"\nID: [erased]\n\n"Ben"\nID: {BEN}'),
        ("HISTORY", f"[[erased]] [erased]\n[[erased]] [erased]\n[{BEN}] Ben: ok"),
        ("FACT", FACT),
    ]
    assert [each["output"]["text"] for each in bens["providerEntries"]] == [
        t for _, t in section_texts(bens["modelCalls"][0])
    ]
    history = bens["providerEntries"][1]["output"]
    assert history["values"] == {
        "posts": "Name: [erased] (EntityID:[erased])\nText:\n[erased]\n\nName: Ben\nText:\nok",
        "quoted": "[erased]",
    }
    assert history["data"]["messages"] == [
        {"entityId": "[erased]", "content": {"text": "[erased]"}, "embedding": None},
        {"entityId": BEN, "content": {"text": "ok"}, "embedding": [0.5]},
    ]
    assert (bens["questionText"], api.data("plugins/observatory/providers")["turns"]) == ("ok", 2)


def test_pruned_turns_notes_and_room_names_are_scrubbed_too(api, admin_client):
    api.send(*conversation())
    save_rating(Turn.objects.get(interaction_id=turn_id(3)), rating="bad", note=f"Confused with {NAME}", author="kim")
    api.delete("plugins/observatory/entries")

    erase(api)

    everything = streamed(api.get("export")) + admin_client.get(f"/agents/{AGENT}/rooms/").text
    everything += str(list(AuditRecord.objects.values()))
    assert not any(trace in everything for trace in (ANA, NAME, "Q7XK42"))
    assert AuditRecord.objects.get(action="erase").details["turns"] == 2


def test_what_someone_else_also_said_or_is_called_stays_theirs(api):
    same = {"questionText": "When does the reading room close?", "entityName": "Robin"}
    api.send(turn(1, **same), turn(2, entityId=BEN, **same))

    erase(api)

    assert {name: api.turn(2)[name] for name in same} == same


def test_a_retry_brings_nothing_back_but_the_user_may_return(api):
    api.send(*conversation())
    erase(api)

    result = api.send(*conversation(), {"interactionId": turn_id(1), "thought": CONFESSION}, turn(8))
    api.send(turn(9, timestamp=int(time.time() * 1000) + 1000))

    assert len(result["warnings"]) == 4
    assert api.numbers() == [9, 3]
    assert "Q7XK42" not in streamed(api.get("export"))


def test_a_score_that_they_gave_does_not_come_back_with_a_retry(api):
    thumb = {"name": "feedback", "value": False, "author": ANA, "comment": CONFESSION, "timestamp": START}
    api.send(turn(1), turn(2, entityId=BEN, scores=[thumb]))
    erase(api)

    assert api.post(f"turns/{turn_id(2)}/scores", thumb).status_code == 400
    assert "Q7XK42" not in streamed(api.get("export"))


def test_a_second_erasure_from_all_rooms_takes_the_name_that_the_first_left(api):
    api.send(
        turn(1, entityName="Priya Raman"), turn(2, entityId=BEN, roomId=PRIVATE, thought="Priya Raman? Yes, Priya")
    )
    assert erase(api)["leftovers"]["name"]["turns"] == 1
    assert "Priya" not in str(list(ErasureRequest.objects.values()))

    assert erase(api)["leftovers"]["name"]["turns"] == 1
    again = data_of(api.delete(f"entities/{ANA}?allRooms=true"))

    assert (again["leftovers"]["name"]["turns"], api.turn(2)["thought"]) == (0, "[erased]? Yes, [erased]")


def test_a_second_erasure_says_when_the_name_is_no_longer_known(api):
    api.send(turn(1))
    assert "notice" not in erase(api)
    api.send(turn(2, entityId=BEN, entityName="Ben", thought="Ana was here"))

    again = data_of(api.delete(f"entities/{ANA}?allRooms=true"))

    assert "name is no longer known" in again["notice"]
    assert [kind for kind, found in again["leftovers"].items() if found is not None] == ["id"]


def test_the_route_erases_from_one_agent_only(api):
    api.send(*conversation())
    api.of(OTHER_AGENT).send(*conversation(agent=OTHER_AGENT))

    erase(api)

    assert api.of(OTHER_AGENT).numbers() == [3, 2, 1]


@pytest.mark.slow
def test_the_command_asks_first_and_erases_from_every_agent(install):
    install.load([*conversation(), *conversation(agent=OTHER_AGENT)])

    declined = install.run("erase_entity", ANA, check=False)
    done = install.run("erase_entity", ANA, stdin=b"yes\n")

    assert (declined.returncode, "--no-input" in declined.stderr) == (1, True)
    assert f"«{NAME}»" in done.stdout
    assert "Before: 4 turns of theirs with 4 provider entries; 2 other turns" in done.stdout
    assert "a plain search finds:\n  their id in 0\n  their name in 0" in done.stdout
    assert f"what is left at /agents/{AGENT}/erasures/" in done.stdout
    assert "  their name is no longer known" in install.run("erase_entity", ANA, "--all-rooms", "--no-input").stdout


@pytest.mark.once
def test_on_sqlite_the_words_leave_the_files_while_the_server_runs(sqlite_install):
    server = sqlite_install.serve()
    for each in conversation():
        server.data(f"/api/agents/{AGENT}/turns", {"turns": [each]})
    # Three characters are what the search index stores.
    traces = [NAME.encode(), NAME.lower().encode(), b"Q7XK42", b"q7x", ANA.encode(), ANA.replace("-", "").encode()]

    def found():
        files = b"".join(path.read_bytes() for path in sqlite_install.folder.glob("observatory.sqlite3*"))
        return [trace for trace in traces if trace in files]

    assert found() == traces
    status, _, answer = server.request("DELETE", f"/api/agents/{AGENT}/entities/{ANA}")

    assert (status, answer["data"]["turns"], found()) == (200, 2, [])
    assert "Q7XK42" not in json.dumps(server.data(f"/api/agents/{AGENT}/turns/{turn_id(3)}"))


@pytest.mark.once
def test_a_turn_that_proves_to_be_theirs_after_the_erasure_leaves_the_files_too(sqlite_install):
    server, turns = sqlite_install.serve(), f"/api/agents/{AGENT}/turns"
    begun = turn(2, entityId=None, entityName=None, status="running", questionText="Mail it to peartapir, please.")
    server.data(turns, {"turns": [turn(1), begun]})
    server.request("DELETE", f"/api/agents/{AGENT}/entities/{ANA}")

    def is_in_files():
        return any(b"peartapir" in path.read_bytes() for path in sqlite_install.folder.glob("observatory.sqlite3*"))

    assert is_in_files()
    server.data(turns, {"turns": [begun | {"entityId": ANA, "status": "responded"}]})

    wait_for(lambda: not is_in_files())
    assert server.data(turns)["turns"] == []
