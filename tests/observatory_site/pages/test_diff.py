import re

from observatory_site.pages import diff
from tests.observatory_site.pages.support import turn_path, visit
from tests.support.turns import entry, prompted, turn, turn_id

DIFF = f"{turn_path(2)}diff/"
SHELVES = [f"Shelf {number} holds novels." for number in range(8)]


def shelves(number, *more_lines):
    texts = {"CHARACTER": "You are a patient librarian.", "KNOWLEDGE": "\n".join([*SHELVES, *more_lines])}
    return prompted(number, texts=texts)


def test_a_changed_line_is_shown_exactly_and_distant_lines_are_folded(api, admin_client):
    api.send(shelves(1, "Closed on Monday."), shelves(2, "  Open  on Monday."))

    page = visit(admin_client, DIFF)

    assert "Before: 2026-05-28 20:26:41, the other call Question 1? Answer 1." in page
    assert "KNOWLEDGE changed +1 −1 lines · ≈ 49 → 49 tokens 6 lines unchanged or only moved" in page
    assert '<div class="added">  Open  on Monday.</div>' in page.html
    assert "CHARACTER same ≈ 7 → 7 tokens The same text in both." in page


def test_small_changes_come_first_and_are_open(api, admin_client):
    many_lines = "\n".join(f"Example {number} of many." for number in range(30))
    api.send(prompted(1), prompted(2, texts={"EXAMPLES": many_lines, "KNOWLEDGE": "Shelf 1 holds the atlases."}))

    shown = re.findall(r'data-change="(\w+)"\s*(open)?>', visit(admin_client, DIFF).html)

    assert shown == [("removed", "open"), ("added", ""), ("same", "")]


def test_a_very_long_diff_is_cut_short(api, admin_client, monkeypatch):
    monkeypatch.setattr(diff, "_SHOWN_LINES", 4)
    api.send(shelves(1), shelves(2, "Open on Monday."))

    assert "5 more lines are in the API's diff." in visit(admin_client, DIFF)


def test_turns_without_model_calls_are_compared_by_their_outputs(api, admin_client):
    api.send(turn(1), turn(2), turn(3, providerEntries=[entry("TIME", "It is noon.")]))

    assert "Neither turn has any provider text." in visit(admin_client, DIFF)
    page = visit(admin_client, DIFF, against=f"http://localhost{turn_path(3)}")
    assert "the providers' outputs Question 3?" in page and "TIME removed +0 −1 lines" in page


def test_the_page_says_when_there_is_nothing_to_compare_with(api, admin_client):
    api.send(turn(2, agentName="Juniper"))

    assert "No earlier turn of this room is kept." in visit(admin_client, DIFF)
    assert f"Juniper has no turn “{turn_id(9)}”." in visit(admin_client, DIFF, against=turn_id(9))
