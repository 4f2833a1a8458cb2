from django.contrib.auth.models import Permission, User

from observatory_app.models import Measurement
from tests.observatory_app.measuring.support import FACT, KEY, measure, wifi_turn
from tests.support.turns import AGENT, turn_id

PAGE = f"/agents/{AGENT}/turns/{turn_id(1)}/"


def test_without_a_model_the_page_says_how_to_set_one_up(api, admin_client):
    api.send(wifi_turn())
    shown = admin_client.get(PAGE).text
    assert "OBSERVATORY_MODEL_URL" in shown and "Measure influence…" not in shown
    assert "No model is set up" in admin_client.post(f"{PAGE}measure/", follow=True).text


def test_the_cost_and_the_destination_come_before_any_prompt_leaves(api, model, admin_client):
    api.send(wifi_turn())
    shown = admin_client.get(f"{PAGE}measure/").text
    assert model.url in shown and "at most 16" in shown and "Tokens sent" in shown and KEY not in shown
    assert (model.prompts, Measurement.objects.count()) == ([], 0)


def test_only_what_the_endpoint_can_do_is_offered(api, model, admin_client):
    api.send(wifi_turn())
    model.kind = "careless"
    shown = admin_client.get(f"{PAGE}measure/").text
    assert 'value="whatif"' in shown and 'value="score"' not in shown
    model.stop()
    assert "Cannot reach the model" in admin_client.get(f"{PAGE}measure/").text


def test_a_reader_sees_results_but_cannot_start_or_cancel(api, model, client):
    api.send(wifi_turn())
    measure(api)
    reader = User.objects.create_user("reader")
    reader.user_permissions.add(Permission.objects.get(codename="view_turn"))
    client.force_login(reader)
    shown = client.get(PAGE).text
    assert "Measured on stand-in (proxy)" in shown and FACT in shown and "Measure again" not in shown
    assert [client.post(PAGE + path).status_code for path in ("measure/", "measure/cancel/")] == [403, 403]


def test_what_a_model_wrote_stays_text(api, model, admin_client):
    model.models, model.write = ["<i>name</i>"], lambda prompt: "<script>alert(1)</script>"
    api.send(wifi_turn())
    measure(api, method="whatif")
    shown = admin_client.get(PAGE).text
    assert "&lt;script&gt;alert(1)" in shown and "<script>alert" not in shown and "<i>name" not in shown


def test_a_failure_is_shown_with_a_way_to_go_on(api, model, admin_client):
    model.after(2, (429, {}, {}))
    api.send(wifi_turn())
    measure(api)
    shown = admin_client.get(PAGE).text
    assert "rate limit" in shown and "2 finished calls are kept" in shown and "Try again…" in shown
