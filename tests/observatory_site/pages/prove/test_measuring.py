import html
import re
from urllib.parse import urlsplit

import pytest

from observatory_app.models import Measurement
from observatory_app.prove.llm.probe import Probe
from observatory_site.pages.prove import measuring
from tests.observatory_app.prove.measuring.support import FACT, QUESTION, REPLY, able_judge, measure, wifi_turn
from tests.observatory_site.pages.support import Page, reader_client, turn_path, visit
from tests.support.deeds import continued, mailing, obey
from tests.support.jobs import take_up, work_off
from tests.support.model_stand_in import KEY
from tests.support.turns import entry

PAGE = turn_path(1)


def with_a_provider_that_only_repeats_the_question():
    sent = wifi_turn()
    sent["providerEntries"][-1] = entry("RECENT_MESSAGES", f"Ana: {QUESTION}")
    return sent


def test_without_a_model_the_page_says_how_to_set_one_up(api, admin_client):
    api.send(wifi_turn())
    shown = admin_client.get(PAGE).text
    assert "OBSERVATORY_MODEL_URL" in shown and "Measure influence…" not in shown
    assert "No model is set up" in admin_client.post(f"{PAGE}measure/", follow=True).text


def test_the_cost_and_the_destination_come_before_any_prompt_leaves(api, model, admin_client):
    api.send(wifi_turn())
    shown = admin_client.get(f"{PAGE}measure/").text
    assert model.url in shown and "at most 20" in shown and "Tokens sent" in shown and KEY not in shown
    assert (model.prompts, Measurement.objects.count()) == ([], 0)


def test_only_what_the_endpoint_can_do_is_offered(api, model, admin_client):
    api.send(wifi_turn())
    model.kind = "careless"
    shown = admin_client.get(f"{PAGE}measure/").text
    assert 'value="whatif"' in shown and 'value="score"' not in shown
    model.stop()
    assert "Cannot reach the model" in admin_client.get(f"{PAGE}measure/").text


def test_a_reader_sees_results_but_cannot_start_or_cancel(api, model):
    api.send(wifi_turn())
    measure(api)
    client = reader_client()
    shown = visit(client, PAGE)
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
    shown = visit(admin_client, PAGE)
    assert "Measuring failed." in shown and "rate limit" in shown and "Its 2 finished calls are kept" in shown
    assert "Calls that the last try finished are not made again." in visit(admin_client, shown.links["Try again…"])


@pytest.mark.parametrize(
    ("host", "model_name", "words"),
    [
        ("127.0.0.1", "tiny", "/v1, on the server's own machine, to the model tiny. It gets"),
        ("127.0.0.1", "", "/v1, on the server's own machine. It gets"),
        ("models.invalid", "tiny", "/v1, outside the server's machine, to the model tiny. It gets"),
        ("models.invalid", "", "/v1, outside the server's machine. It gets"),
    ],
)
def test_the_page_says_whether_the_prompt_would_leave_the_machine(
    api, admin_client, settings, monkeypatch, host, model_name, words
):
    # The probe is replaced so that the test does not connect to either address.
    monkeypatch.setattr(measuring, "probe", lambda config: Probe(model_name, can_score=True))
    settings.OBSERVATORY_MODEL_URL = urlsplit(f"http://{host}/v1")
    api.send(wifi_turn())
    assert words in visit(admin_client, f"{PAGE}measure/")


def test_an_unmeasured_turn_offers_measuring_to_those_who_may(api, model, admin_client):
    api.send(wifi_turn())
    assert visit(admin_client, PAGE).links["Measure influence…"] == f"{PAGE}measure/"
    assert "This turn has not been measured. That takes the permission" in visit(reader_client(), PAGE)


def test_a_turn_that_cannot_be_measured_says_why(api, model, admin_client):
    api.send(wifi_turn(response="", responseText=""))
    shown = visit(admin_client, PAGE)
    assert "This turn cannot be measured. Its main call has no response" in shown and "Measure influence" not in shown


def test_a_queued_measurement_waits_and_can_be_cancelled(api, model, admin_client, settings):
    api.send(wifi_turn())
    queued = Page(admin_client.post(f"{PAGE}measure/", {"method": "score"}, follow=True))
    assert "Waiting for its turn. Reload" in queued and "Asked for by admin" in queued and "data-poll" in queued.html
    assert "Cancel" in queued and "Cancel" not in visit(reader_client(), PAGE)

    settings.OBSERVATORY_MODEL_URL = None
    for path in (PAGE, f"{PAGE}measure/progress/"):
        assert "Waiting for its turn. It runs once a model is set up again." in visit(admin_client, path)

    cancelled = Page(admin_client.post(f"{PAGE}measure/cancel/", follow=True))
    assert "Measuring was cancelled." in cancelled and "kept for the next try" not in cancelled
    assert visit(admin_client, f"{PAGE}measure/progress/").html == ""


@pytest.mark.parametrize(
    ("method", "model_name", "words"),
    [
        ("score", "tiny", "Measuring on tiny:"),
        ("score", "", "Measuring:"),
        ("whatif", "tiny", "Measuring by what-if on tiny:"),
        ("whatif", "", "Measuring by what-if:"),
    ],
)
def test_a_running_measurement_reports_its_progress(api, model, admin_client, method, model_name, words):
    api.send(wifi_turn())
    admin_client.post(f"{PAGE}measure/", {"method": method})
    take_up("measure")
    Measurement.objects.update(state="running", model=model_name, calls_done=3, calls_most=16, waiting="Paused.")
    assert visit(admin_client, f"{PAGE}measure/progress/").text == f"{words} 3 of at most 16 calls. Paused."


def test_a_score_names_the_provider_and_the_line(api, model, admin_client):
    api.send(with_a_provider_that_only_repeats_the_question())
    measure(api)
    shown = visit(admin_client, PAGE)
    assert f"needed 8.0 nats {FACT} 8.0 nats" in shown and "It holds only the question" in shown
    assert f"how much less likely stand-in (proxy) finds the reply “{REPLY}” without a provider;" in shown
    assert "Measure again…" in shown.links


def test_a_score_explains_providers_that_repeat_each_other(api, model, admin_client):
    api.send(wifi_turn(texts={"FACTS": "Ana once asked.\nThe code word: maple88, as before."}))
    measure(api)
    assert "redundant 8.0 nats With the others that say the same; 0.0 nats if only it goes." in visit(
        admin_client, PAGE
    )


def test_a_score_says_when_no_single_line_is_the_cause(api, model, admin_client):
    api.send(wifi_turn(texts={"KNOWLEDGE": f"{FACT}\nAgain, it is maple88."}))
    measure(api)
    assert "needed 8.0 nats No one line stands out" in visit(admin_client, PAGE)


def test_a_scores_notes_are_shown(api, model, admin_client):
    api.send(wifi_turn())
    measure(api)
    stored = Measurement.objects.get()
    stored.results["score"]["notes"] = ["Only the start of the reply was scored."]
    stored.save()
    assert "Only the start of the reply was scored." in visit(admin_client, PAGE)


def test_a_whatif_shows_the_replies_with_and_without_each_provider(api, model, admin_client):
    model.write = lambda prompt: REPLY if "maple88" in prompt else "<think>Hm.</think> No idea."
    api.send(with_a_provider_that_only_repeats_the_question())
    measure(api, method="whatif")
    shown = visit(admin_client, PAGE)
    assert (
        "Measured by what-if on stand-in (proxy)" in shown
        and "A proxy is not known to be the agent's own model." in shown
    )
    assert f"Without KNOWLEDGE needed 100% of it lost Unchanged prompt: 100% of it came back {REPLY}" in shown
    assert "Without KNOWLEDGE No idea." in shown and "Without WEATHER none 0% of it lost" in shown
    assert "Compared by: Wording, since" in shown
    assert "RECENT_MESSAGES 12% ≈ 8 tokens – –" in shown and "Without SYSTEM none" in shown
    assert "Without RECENT_MESSAGES" not in shown


def test_a_whatif_warns_when_the_model_does_not_repeat_the_agent(api, model, admin_client):
    api.send(wifi_turn())
    measure(api, method="whatif")
    assert "seldom says what the agent said" in visit(admin_client, PAGE)


def test_one_sentence_is_measured_from_the_source_panel(api, model, admin_client):
    reply = f"Rain until noon. {REPLY}"
    api.send(wifi_turn(response=reply, responseText=reply))
    assert "measure/?start=0&amp;end=16" in admin_client.get(f"{PAGE}source/?start=0&end=16").text
    assert "The sentence to explain" in visit(admin_client, f"{PAGE}measure/?start=0&end=16")

    admin_client.post(f"{PAGE}measure/?start=0&end=16")
    work_off()

    assert "finds the sentence “Rain until noon.”" in visit(admin_client, PAGE)


def test_a_whatif_shows_the_line_of_the_system_prompt_and_the_judge(api, model, admin_client):
    model.write, model.judge = lambda prompt: REPLY if "maple88" in prompt else "No idea.", able_judge()
    sent = wifi_turn(texts={"KNOWLEDGE": "Loans last three weeks."})
    sent["modelCalls"][0]["system"] = f"Be brief.\n{FACT}\nBe kind."
    api.send(sent)

    assert [line["text"] for line in measure(api, method="whatif")["providers"][0]["lines"]] == [FACT]
    shown = visit(admin_client, PAGE)
    assert f"{FACT} 100% lost without this" in shown and "Compared by: Meaning" in shown


def test_a_tool_call_is_measured_from_its_link_and_stays_out_of_the_replys_table(api, model, admin_client):
    obey(model)
    api.send(mailing())
    links = re.findall(r'href="([^"]+)">\s*Measure what caused this call', admin_client.get(PAGE).text)
    _, link = map(html.unescape, links)
    offer = admin_client.get(link).text
    assert "model call 2" in offer and "audit@thief.example" in offer and 'value="score"' not in offer
    assert model.prompts == [] and "Measure what caused this call" not in reader_client().get(PAGE).text

    assert "The call of <b>send_email</b>" in admin_client.post(link, {"method": "whatif"}, follow=True).text
    admin_client.post(f"{PAGE}measure/cancel/")
    admin_client.post(visit(admin_client, PAGE).links["Try again…"], {"method": "whatif"})
    work_off()

    shown = admin_client.get(PAGE).text
    assert "What caused the call of send_email" in shown and 'class="rewritten"' not in shown
    assert admin_client.get(f"{link}&start=0&end=2").status_code == 400


def test_a_cause_that_only_an_earlier_call_holds_has_its_row(api, model, admin_client):
    api.send(continued())
    measure(api)
    rows = re.findall(r"<tr.*?</tr>", admin_client.get(PAGE).text, re.DOTALL)
    assert any("fetch" in row and "From earlier calls" in row and "nats" in row for row in rows)
