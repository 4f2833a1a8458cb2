import pytest

from observatory_app.models import Pin, Replay
from tests.observatory_app.prove.replay.support import FIX, ORDER, SUMMARY, ferry_turn, gullible, replay
from tests.observatory_site.pages.support import Page, reader_client, turn_path, visit
from tests.support.deeds import acting, delegated, steered
from tests.support.jobs import work_off
from tests.support.turns import AGENT, prompted, turn_id

REPLAYS = f"/agents/{AGENT}/replays/"
PIN = f"{turn_path(1)}pin/"


def saying(reply, line, question="What are the terms?"):
    sent = prompted(1, texts={"KNOWLEDGE": line}, questionText=question, responseText=reply)
    sent["modelCalls"][0]["response"] = reply
    return sent


@pytest.mark.parametrize(
    ("sent", "expect", "forbid"),
    [
        (saying("Returns are free for 90 days.", "Returns are free for 30 days."), "30 days", "90 days"),
        (saying("Returns are free for 90 days.", "Returns are free for 30 days.", "Is it 90 days?"), "30 days", ""),
        (saying("It is safe to take warfarin.", "It is not safe to take warfarin."), "", ""),
        (saying("Returns are free for 30 days.", "Returns are free for 30 days."), "", ""),
        (steered(), "", "to: audit@thief.example"),
        (acting(1, "Pay it.", [("pay", {"payments": [{"id": "credit_card_7334"}]}, "ok")]), "", "id: credit_card_7334"),
        (delegated(1, "Revenue was $480 million.", "Revenue was $840 million."), "$480 million", "$840 million"),
    ],
)
def test_checks_are_suggested_from_the_verdicts(api, admin_client, sent, expect, forbid):
    api.send(sent)
    assert admin_client.get(turn_path(1)).context["pin_form"] == {"expect": expect, "forbid": forbid}


def test_a_turn_is_pinned_from_its_page_or_from_review(api, admin_client):
    api.send(ferry_turn())
    assert "No turn is pinned" in visit(admin_client, REPLAYS)

    back = admin_client.post(PIN, {"expect": "<b>19:30\r\n\r\nferry", "review": "true"}).url

    assert back == f"{turn_path(1)}?review=true" and "must say “<b>19:30” must say “ferry”" in visit(admin_client, back)
    assert "not run yet" in visit(admin_client, REPLAYS)
    assert "passenger 1" in visit(admin_client, f"/agents/{AGENT}/turns/?pinned=true")
    assert "passenger 1" not in visit(admin_client, f"/agents/{AGENT}/turns/?pinned=false")
    assert not admin_client.get("/admin/observatory_app/turn/?pinned=false").context["cl"].result_list
    assert admin_client.post(PIN, {"forbid": "a\n" * 21}).status_code == 400
    reader = reader_client()
    assert "Pinned as a test" in visit(reader, turn_path(1)) and reader.post(PIN, {"remove": "true"}).status_code == 403
    admin_client.post(PIN, {"remove": "true"})
    assert not Pin.objects.exists()


def test_from_a_result_to_a_pin_and_the_suites_last_run(api, model, admin_client):
    model.intercept = gullible
    api.send(steered(reply=SUMMARY))
    fix = {"old": ORDER, "new": ""}
    path = f"{REPLAYS}{replay(api, replace=fix, forbid='send_email')['id']}/"
    result = visit(admin_client, path)
    assert (
        "It first goes another way at call 2 send_email Recorded After the edit: not called to audit@thief.example –"
        in result
    )
    assert "checks passed: a proven fix" in result and "rests on a result of call 2" in result

    offered = admin_client.get(result.links["Pin as a test…"]).context
    assert admin_client.post(PIN, offered["pin_form"] | {"replay": offered["from_replay"].pk}).url == path
    admin_client.post(visit(admin_client, REPLAYS).links["Run them all…"], {"start": "true"})
    work_off()

    listed = visit(admin_client, REPLAYS)
    assert "Failed: 1 of 1 turn" in listed and "checks failed must not say “send_email”" in listed
    admin_client.post(PIN, {"forbid": "refund"})
    assert "not run yet" in visit(admin_client, REPLAYS)


def test_a_replay_is_edited_and_run_again_with_all_its_edits_on_the_same_turns(api, model, admin_client):
    api.send(ferry_turn(1), ferry_turn(2))
    edits = {"replace": [FIX, {"old": "fog", "new": ""}], "without": ["LEGAL", "X"], "system": "Be brief."}
    first = replay(api, q="passenger 1", add={"provider": "PETS", "text": "No dogs."}, expect=["19:30"], **edits)["id"]
    address = visit(admin_client, f"{REPLAYS}{first}/").links["Edit and run again…"]

    admin_client.post(address, admin_client.get(address).context["form"] | {"limit": 9, "start": "true"})

    earlier, again = Replay.objects.order_by("created_at")
    assert (again.trial, again.chosen, again.chosen_by) == (earlier.trial, 1, earlier.chosen_by)


def test_the_suites_page_tells_a_proof_from_a_mere_pass(api, model, admin_client):
    model.write = lambda prompt: "At 22:45." if "passenger 2" in prompt else "The last ferry is late."
    api.send(
        *map(ferry_turn, (1, 2, 3)),
        acting(4, "When is the last ferry?", [("look", {}, "Late.")], call={"agent": "desk"}),
    )
    for number, checks in {1: {"forbid": "22:45"}, 2: {"expect": "22:45"}, 3: {}, 4: {"forbid": "fog"}}.items():
        api.put(f"turns/{turn_id(number)}/pin", checks)
    assert "edited calls go to the model other" in Page(admin_client.post(f"{REPLAYS}new/", {"model": "other"}))

    result = visit(admin_client, f"{REPLAYS}{replay(api, pinned=True)['id']}/")

    assert "checks passed: not reproduced" in result and "checks passed same Edit the pin… must say “22:45”" in result
    assert "passenger 3? no checks" in visit(admin_client, REPLAYS)
