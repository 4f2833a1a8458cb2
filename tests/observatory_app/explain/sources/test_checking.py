import io

from django.core.management import call_command

from observatory_app.explain.sources import checking
from observatory_app.jobs.queue import due_jobs, start_schedules
from observatory_app.models import Turn
from tests.observatory_site.pages.support import HOME, visit
from tests.support.jobs import check_turns
from tests.support.replies import replying, sources

POLICY = {"POLICY": "It is not safe to swim here."}


def wrong(number=1):
    return replying(number, "It is safe to swim here.", POLICY)


def is_due():
    start_schedules()
    return due_jobs().filter(task="check").exists()


def test_the_flag_comes_in_the_background_survives_a_rebuild_and_follows_the_turn(api):
    api.send(wrong())
    assert api.turn()["flags"] == [] and is_due()

    check_turns()
    call_command("rebuild", stdout=io.StringIO())
    assert api.numbers(flag="differs") == [1] and not is_due()

    api.send(replying(1, POLICY["POLICY"], POLICY))
    check_turns()
    assert api.turn()["flags"] == []


def test_a_turn_that_is_sent_again_during_its_check_is_checked_again(api, monkeypatch):
    api.send(wrong())
    earned = checking.flags_earned

    def overtaken(record, reader):
        monkeypatch.undo()
        api.send(replying(1, POLICY["POLICY"], POLICY))
        return earned(record, reader)

    monkeypatch.setattr(checking, "flags_earned", overtaken)
    check_turns()

    assert api.turn()["flags"] == [] and Turn.objects.get().checked_at


def test_behind_the_load_the_newest_are_checked_and_the_pages_say_so(api, admin_client, monkeypatch):
    monkeypatch.setattr(checking, "_TURNS_PER_STEP", 1)
    monkeypatch.setattr(checking, "_WORK_SECONDS", 0)
    api.send(wrong(1), wrong(2), wrong(3))

    check_turns()

    assert api.numbers(flag="differs") == [3]
    assert "2 turns have not been checked" in visit(admin_client, f"{HOME}/turns/", flag="differs")
    assert "are of a sample" in visit(admin_client, f"{HOME}/")
    call_command("analyze", stdout=io.StringIO())
    assert api.numbers(flag="differs") == [3, 2, 1] and "of a sample" not in visit(admin_client, f"{HOME}/")


def test_switched_off_it_flags_nothing_but_a_turn_is_still_traced(api, admin_client, settings):
    settings.OBSERVATORY_CHECKER = "off"
    api.send(wrong())

    call_command("analyze", stdout=io.StringIO())

    assert not is_due() and api.turn()["flags"] == [] and sources(api)[0]["verdict"] == "differs"
    assert "Checking is off" in visit(admin_client, f"{HOME}/")


def test_a_turn_that_cannot_be_checked_holds_up_no_other_and_is_not_quoted(api, monkeypatch, caplog):
    earned = checking.flags_earned
    monkeypatch.setattr(checking, "flags_earned", lambda r, reader: earned(r, reader) if r.calls else {}["a secret"])
    api.send(wrong(1), {**wrong(2), "modelCalls": []})

    check_turns()

    assert api.numbers(flag="differs") == [1] and not is_due()
    assert "KeyError" in caplog.text and "a secret" not in caplog.text
