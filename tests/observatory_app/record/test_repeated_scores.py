import pytest

from observatory_app.models import Rating, RoomScore, Score, Turn
from observatory_app.record.ratings import save_rating
from observatory_app.record.scores import give_waiting
from observatory_app.text import times
from observatory_app.text.ids import parse_id
from tests.observatory_app.record.test_room_scores import load
from tests.support.api import data_of, streamed
from tests.support.turns import ANA, BEN, LOBBY, START, turn, turn_id

JUDGED = {"name": "tone", "value": 1, "author": "judge", "comment": f"Anastasia Volk ({ANA}) was upset"}
OWN = {"name": "stars", "value": 2, "author": ANA, "comment": "My words"}
SUBJECTS = pytest.mark.parametrize("path", [f"turns/{turn_id(1)}/scores", f"rooms/{LOBBY}/scores"])


def stored():
    return [list(model.objects.values()) for model in (Score, RoomScore, Rating)]


@pytest.mark.parametrize("way", ["with the turn", "alone", "export"])
def test_a_repeat_does_not_undo_an_erasure(api, tmp_path, way):
    batch, both = [turn(1, entityName="Anastasia Volk"), turn(2, entityId=BEN, entityName="Ben")], [JUDGED, OWN]
    if way == "alone":
        batch += [{"interactionId": turn_id(2), "scores": both}, {"roomId": LOBBY, "scores": both}]
    else:
        batch[1] |= {"scores": both, "roomScores": both}
    api.send(*batch)
    save_rating(Turn.objects.get(entity_id=BEN), rating="bad", note=JUDGED["comment"], author="op")
    exported = streamed(api.get("export"))
    data_of(api.delete(f"entities/{ANA}"))
    api.send(turn(3, entityId=BEN, timestamp=times.now() + 1))
    erased = stored()
    assert list(map(len, erased)) == [1, 1, 1] and "Anastasia" not in str(erased)

    if way == "export":
        load(tmp_path, exported)
    else:
        assert "words removed" in str(api.send(*batch)["warnings"])

    assert stored() == erased


@SUBJECTS
def test_new_scores_are_taken_after_an_erasure(api, path):
    api.send(turn(2, entityName="Anastasia Volk", timestamp=START - 1), turn(1, entityId=BEN, entityName="Ben"))
    api.post(path, JUDGED)
    api.delete(f"entities/{ANA}")

    changed = data_of(api.post(path, JUDGED | {"value": 0}))
    assert changed["value"] == 0 and "Anastasia" not in changed["comment"]
    assert data_of(api.post(path, JUDGED | {"comment": "Calm now"}))["comment"] == "Calm now"
    assert api.post(path, OWN).status_code == 400
    api.send(turn(3, timestamp=times.now() + 1))
    assert api.post(path, OWN).status_code == 201


@SUBJECTS
def test_the_later_score_wins_and_a_repeat_changes_nothing(api, monkeypatch, path):
    def send(value, **more):
        return data_of(api.post(path, {"name": "stars", "value": value, **more}))["value"]

    api.send(turn(1))
    assert [send(value, timestamp=START + at) for value, at in [(1, 1), (1, 3), (2, 2), (3, 3)]] == [1, 1, 1, 3]
    assert send(4) == 4
    before, later = stored(), times.now() + times.MINUTE
    monkeypatch.setattr(times, "now", lambda: later)
    old = [{"name": "stars", "value": 5}]

    assert send(4) == 4
    assert "older" in str(api.send(turn(1, **{"scores" if "turns" in path else "roomScores": old}))["warnings"])
    assert stored() == before


def test_an_earlier_export_leaves_a_newer_rating(api, tmp_path):
    api.send(turn(1))
    save_rating(Turn.objects.get(), rating="bad", note="", author="op", timestamp=START)
    exported = streamed(api.get("export"))
    save_rating(Turn.objects.get(), rating="good", note="", author="op")

    load(tmp_path, exported)

    assert Rating.objects.get().value == "good"


def test_an_older_score_that_waited_under_another_id_loses(api):
    api.send(turn(1, scores=[{"name": "stars", "value": 5, "timestamp": START + 2}]))
    api.post(f"turns/{turn_id(9)}/scores", {"name": "stars", "value": 1, "timestamp": START + 1})

    give_waiting(parse_id(turn_id(9)), Turn.objects.get())

    assert Score.objects.get().value == 5


@SUBJECTS
def test_a_comment_that_first_comes_just_after_an_erasure_loses_the_users_id(api, path):
    own_id = "cust-5511@mail.example"
    api.send(turn(1, entityId=BEN), turn(2, entityId=own_id))
    data_of(api.delete(f"entities/{own_id}"))

    data_of(api.post(path, {"name": "tone", "value": 1, "comment": f"{own_id} was upset"}))

    assert [each["comment"] for rows in stored() for each in rows] == ["[erased] was upset"]
