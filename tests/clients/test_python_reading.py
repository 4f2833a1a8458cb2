import pytest
from observatory_client import ObservatoryError

from tests.clients.proxy import HANG

pytestmark = pytest.mark.once


def test_reads_see_the_turns_that_have_just_ended(connect):
    observatory = connect(strict=True)
    for user, room, question in [("Priya", "dm", "Private"), ("Priya", "shop", "Public"), ("Bo", "shop", "Other")]:
        with observatory.turn(question, entity_id=user, room_id=room) as turn:
            enhanced = {"description": "Calm"} if user == "Bo" else None
            turn.note_provider(f"{user} & co", f"About {question}", enhanced=enhanced)
            turn.actions = ["REPLY"]
            turn.reply("Yes")

    assert {entry["questionText"] for entry in observatory.timeline("Priya")} == {"Public", "Private"}
    assert (len(observatory.timeline()), len(observatory.timeline("Priya", limit=1))) == (3, 1)
    assert observatory.timeline_stats("Priya")["mostCommonActions"] == [{"action": "REPLY", "count": 2}]
    in_shop = observatory.timeline_context("Priya", room_id="shop", timeout=30)
    assert ("Public" in in_shop, "Private" in in_shop) == (True, False)
    assert "Private" in observatory.timeline_context("Priya", all_rooms=True, timeout=30)
    assert len(observatory.entries(provider_name="Priya & co")) == 2
    assert [entry["output"]["text"] for entry in observatory.entries(enhanced=True)] == ["About Other"]
    assert observatory.entries(interaction_id=turn.id) == observatory.entries(enhanced=True)
    assert observatory.summary()["providerCount"] == 2
    assert "Calm" in observatory.report("Bo", "shop")


def test_reads_are_empty_while_the_server_hangs(connect, proxy, caplog):
    proxy.fault = lambda _: HANG
    observatory = connect(url=proxy.url, read_timeout=0.1)
    assert observatory.timeline("Priya") == observatory.entries() == []
    assert observatory.timeline_context("Priya", room_id="shop") == observatory.report("Priya", "shop") == ""
    assert observatory.summary() is observatory.timeline_stats("Priya") is None
    assert caplog.text.count("is not answering") == 1


def test_a_strict_client_raises_with_the_cause(connect):
    with pytest.raises(ObservatoryError, match=r"limit.*1,?000") as raised:
        connect(strict=True).timeline("Priya", limit=0)
    assert raised.value.status == 400
    with pytest.raises(ObservatoryError, match="OBSERVATORY_URL must look like"):
        connect(strict=True, url="observatory:8000")


def test_a_score_is_masked_and_may_come_before_its_turn(connect):
    observatory = connect(secrets=["open sesame"])
    with observatory.turn("When?", entity_id=7, room_id="dm", interaction_id="m1") as turn:
        observatory.score("m1", "feedback", False, comment="Not open sesame", author=7)
        turn.reply("Never")
    observatory.flush(30)

    [score] = observatory._api.request(f"/turns/{turn.id}", timeout=30)["scores"]
    assert (score["value"], score["bad"], score["comment"], score["author"]) == (False, True, "Not [masked]", "7")
