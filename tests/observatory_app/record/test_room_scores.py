import io
import json

import pytest
from django.core.management import CommandError, call_command

from observatory_app.models import Agent, RoomScore, Score, Turn
from observatory_app.record.room_scores import ROOM_SCORES
from observatory_app.storage.locks import agent_transaction
from observatory_app.storage.writes import remove_turns
from observatory_app.text import times
from observatory_app.upkeep.pruning import delete_agent
from tests.support.api import data_of, error_of, streamed
from tests.support.turns import AGENT, ANA, BEN, LOBBY, PRIVATE, turn


def score(api, room=LOBBY, name="solved", value=False, **more):
    return api.post(f"rooms/{room}/scores", {"name": name, "value": value, **more})


def listed(api, **query):
    rooms = api.data("rooms", **query)["rooms"]
    return {room["roomName"] or room["roomId"]: [(s["name"], s["value"]) for s in room["scores"]] for room in rooms}


def load(tmp_path, lines, *options):
    (path := tmp_path / "in.jsonl").write_text(lines if isinstance(lines, str) else "\n".join(map(json.dumps, lines)))
    call_command("import_turns", path, "--agent", AGENT, *options, stdout=io.StringIO(), stderr=io.StringIO())


def chat(name, **more):
    said = [{"role": role, "content": f"{role} {at} in {name}"} for at in (1, 2) for role in ("user", "assistant")]
    return {"id": name, "messages": said, **more}


def test_a_room_takes_scores_before_and_after_its_turns_and_is_filtered_by_them(api):
    assert data_of(score(api, "desk/7", value=True))["value"] is True
    api.send(turn(1), turn(2), turn(3, roomId="desk/7"), turn(4, roomId=PRIVATE))
    score(api, value=True)
    score(api)
    api.send({"roomId": LOBBY, "scores": [{"name": "stars", "value": 2}]})

    assert listed(api) == {PRIVATE: [], "desk/7": [("solved", True)], LOBBY: [("solved", False), ("stars", 2)]}
    assert list(listed(api, score="solved=false")) == list(listed(api, score="stars<3")) == [LOBBY]
    first = api.data("rooms", score="solved", limit=1)
    assert api.data("rooms", score="solved", cursor=first["nextCursor"])["rooms"][0]["turns"] == 2
    assert (api.numbers(), api.numbers(flag="bad-score")) == ([4, 3, 2, 1], [])
    assert "score must be a name" in error_of(api.get("rooms", score="stars<<3"), 400)["message"]
    assert "value" in error_of(score(api, value="yes"), 400)["message"]


@pytest.mark.parametrize("room", ["desk-7", "ab" * 16])
def test_a_turns_score_that_is_sent_to_a_rooms_id_says_so(api, room):
    api.send(turn(roomId=room))
    sent = {"name": "solved", "value": True}

    assert "/rooms/:roomId/scores" in error_of(api.post(f"turns/{room}/scores", sent), 400)["message"]
    assert "that of a room" in api.send({"interactionId": room, "scores": [sent]})["warnings"][0]["message"]
    assert not Score.objects.exists()
    assert api.post(f"turns/{room}/scores", sent | {"roomId": room}).status_code == 201


def test_a_chat_logs_scores_and_named_fields_are_its_rooms(api, tmp_path):
    logs = [
        chat("a", scores=[{"name": "feedback", "value": False}], metadata={"solved": False}),
        chat("b", scores={"stars": 4}, solved=True),
    ]
    load(tmp_path, logs)
    load(tmp_path, logs, "--score", "solved")

    assert listed(api) == {"a": [("feedback", False), ("solved", False)], "b": [("stars", 4), ("solved", True)]}
    assert not Score.objects.exists()
    with pytest.raises(CommandError, match="has reward"):
        load(tmp_path, logs, "--score", "reward")


def test_a_langfuse_sessions_score_is_its_rooms(api, tmp_path):
    api.send(turn(roomId="desk"))
    given = {"id": "s1", "sessionId": "desk", "traceId": None, "name": "solved", "dataType": "BOOLEAN", "value": 0}

    load(tmp_path, [given | {"timestamp": "2026-06-01T10:00:00.000Z"}])

    assert listed(api) == {"desk": [("solved", False)]}


def test_an_export_brings_its_rooms_scores_back(api, tmp_path):
    api.send(turn(1), turn(2), turn(3, roomId=PRIVATE))
    score(api, comment="Gave up.", author="judge", bad=True)
    rooms, exported = api.data("rooms"), streamed(api.get("export"))
    assert "Gave up." in streamed(api.get("export", **{"as": "csv"}))

    delete_agent(Agent.objects.get())
    load(tmp_path, exported)

    assert api.data("rooms") == rooms


def test_a_comment_is_masked_also_where_it_repeats_a_secret_of_the_room(api):
    api.send(turn(questionText="My password is Vx83kq!Lm20z"))

    assert "Vx83kq" not in data_of(score(api, comment="They typed Vx83kq!Lm20z twice."))["comment"]


def test_erasure_takes_a_users_scores_rooms_and_words(api):
    api.send(turn(1, entityName="Anastasia Volk"), turn(2, entityId=BEN, entityName="Ben"))
    api.send(turn(3, roomId=PRIVATE, entityName="Anastasia Volk"))
    score(api, author=ANA)
    score(api, comment="Anastasia Volk gave up.")
    score(api, PRIVATE)

    data_of(api.delete(f"entities/{ANA}"))

    (left,) = RoomScore.objects.all()
    assert "Anastasia" not in left.comment and left.comment.endswith("gave up.")
    assert "was erased" in error_of(score(api, PRIVATE), 400)["message"]


def test_scores_go_with_their_rooms_last_turn(api):
    api.send(turn(1), turn(2))
    score(api)
    for left in (1, 0):
        with agent_transaction(Agent.objects.get().uuid) as agent:
            remove_turns(agent, Turn.objects.all()[:1])
        assert RoomScore.objects.count() == left


def test_a_score_waits_a_week_for_its_room_and_has_the_age_limit(api, monkeypatch, settings):
    score(api)
    score(api, "never")
    api.send(turn(timestamp=times.now()))
    later = times.now() + 8 * times.DAY
    monkeypatch.setattr(times, "now", lambda: later)

    ROOM_SCORES.expire()
    assert [str(each.room_id) for each in RoomScore.objects.all()] == [LOBBY]
    settings.OBSERVATORY_MAX_AGE_DAYS = 5
    ROOM_SCORES.expire()
    assert not RoomScore.objects.exists()


def test_an_operator_scores_a_room_on_its_page(api, admin_client):
    api.send(turn(1), turn(2, roomId=PRIVATE))
    rooms = f"/agents/{AGENT}/rooms/"

    def post(**fields):
        return admin_client.post(f"{rooms}{LOBBY}/score/", {"name": "solved", **fields}, follow=True).text

    assert "must be true, false or a finite number" in post(value="nan")
    assert "solved: false" in post(value="False", comment="No refund.")
    filtered = admin_client.get(rooms, {"score": "solved=false"}).text
    assert LOBBY in filtered and PRIVATE not in filtered and "solved: false" in filtered
    assert "It has none." in post(remove="")
