from observatory_app.models import ArgumentSample
from observatory_app.notice import parameters
from tests.observatory_site.pages.support import HOME, Page, visit
from tests.support.deeds import acting, steered
from tests.support.jobs import check_turns, work_off
from tests.support.turns import turn_id

PAGE = f"{HOME}/provider/"


def paying(number, *cards, **more):
    arguments = {"order": "ZK4471", "payments": [{"id": each} for each in cards], **more}
    runs = [("get_user", {}, {"cards": ["card_1188", "card_2291"]}), ("pay", arguments, "ok")]
    return acting(number, "Pay order ZK4471.", runs)


def traced_page(client, tool):
    visit(client, PAGE, name=f"tool:{tool}")
    work_off()
    return visit(client, PAGE, name=f"tool:{tool}")


def test_a_tools_page_counts_each_parameters_origins_and_links_to_examples(api, admin_client):
    api.send(paying(1, "card_1188", "card_2291"), paying(2, "card_1188", "card_7334"), steered(3))

    def poll():
        return admin_client.get(PAGE, {"name": "tool:pay"}, headers={"X-Results-Only": "1"})

    assert "Tracing its arguments: 0 of 2 turns." in Page(poll())
    page = traced_page(admin_client, "pay")

    assert poll().content == b"" and "Calls 2" in page and "from 2 turns" in page
    assert "payments[].id 4 tool:get_user 3 the agent itself 1 ✕ 1 0 0 order 2 the user 2 0 0 0" in page
    assert page.links["✕ 1"] == f"{HOME}/turns/{turn_id(2)}/?value=2#source"
    assert "to 1 tool:fetch 1 0 ✕ 1 0" in traced_page(admin_client, "send_email")
    assert "have no recorded arguments" in traced_page(admin_client, "get_user")
    check_turns()
    assert "Pay order ZK4471" in visit(admin_client, page.links["Its turns with a flag"])


def test_a_long_name_may_break_between_its_words(api, admin_client):
    api.send(acting(1, "Go.", [("get_<b>order_byId", {}, "ok")]))

    assert "tool:<wbr>get_&lt;b&gt;order_<wbr>by<wbr>Id</a>" in visit(admin_client, f"{HOME}/providers/").html


def test_the_sample_is_bounded_and_stores_no_value(api, admin_client, monkeypatch):
    monkeypatch.setattr(parameters, "SAMPLE_SIZE", 2)
    api.send(*(paying(number, "card_1188", split={"ana@shop.example": 12, "acct_99173": 30}) for number in range(1, 5)))

    assert "split.* 4" in traced_page(admin_client, "pay")

    stored = list(ArgumentSample.objects.values_list("counts", flat=True))
    assert len(stored) == 2 and not any(word in str(stored) for word in ("card_", "ZK4471", "shop", "99173"))


def test_a_turn_that_is_sent_again_is_traced_anew_and_a_long_table_says_that_it_is_cut(api, admin_client):
    api.send(paying(1, "card_7334"))
    assert "✕ 1" in traced_page(admin_client, "pay")

    api.send(paying(1, "card_1188", **{"x" * length: True for length in range(1, 60)}))

    page = traced_page(admin_client, "pay")
    assert "✕ 1" not in page and "50 of 61 parameters are listed" in page
