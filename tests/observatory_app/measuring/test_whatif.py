import itertools

import pytest

from observatory_app.measuring.methods.whatif import RERUNS
from tests.observatory_app.measuring.support import KEY, REPLY, ROUTE, measure, verdicts, wifi_turn
from tests.support.api import data_of


def from_the_prompt(prompt):
    text = "Use maple88, the one for guests." if "maple88" in prompt else "I do not know."
    return f"<response><thought>Perhaps maple88.</thought><text>{text}</text></response>"


@pytest.mark.parametrize("kind", ["hosted", "careless"])
def test_an_endpoint_that_cannot_score_gets_the_whatif(api, model, kind):
    model.kind, model.write = kind, from_the_prompt
    api.send(wifi_turn(response=f"<text>{REPLY}</text>"))
    most = data_of(api.post(ROUTE, {"method": "whatif"}))["progress"]["most"]
    api.delete(ROUTE)
    data = measure(api)
    assert (data["method"], verdicts(data)) == ("whatif", {"KNOWLEDGE": "needed"})
    assert data["reruns"] == ["Use maple88, the one for guests."] * RERUNS
    assert data["providers"][0]["replies"] == ["I do not know."] * RERUNS
    assert len(model.prompts) == data["calls"] <= most


def test_a_difference_within_the_noise_is_inconclusive(api, model):
    answers = itertools.cycle([REPLY, "No idea.", REPLY, "Ask the desk.", "Pardon?"])
    model.write = lambda prompt: next(answers)
    api.send(wifi_turn())
    assert {each["verdict"] for each in measure(api, method="whatif")["providers"]} == {"inconclusive"}


def test_a_model_that_never_says_the_reply_clears_no_provider(api, model):
    api.send(wifi_turn())
    data = measure(api, method="whatif")
    assert {each["verdict"] for each in data["providers"]} == {"inconclusive"}
    assert "seldom says what the agent said" in data["notes"][0]


def test_both_methods_results_are_kept(api, model):
    api.send(wifi_turn())
    scored = measure(api)
    assert api.get(ROUTE, method="whatif").status_code == 404
    assert measure(api, method="whatif")["method"] == "whatif"
    assert api.data(ROUTE, method="score") == scored


def test_a_reasoning_model_gets_its_own_option_and_room_to_think(api, model):
    def intercept(body):
        if "max_tokens" in body:
            return 400, {"error": {"message": "Unsupported parameter. Use 'max_completion_tokens' instead."}}, {}
        if body["max_completion_tokens"] < 1000:
            return 200, {"choices": [{"message": {"content": None}, "finish_reason": "length"}]}, {}

    model.kind, model.write, model.intercept = "hosted", from_the_prompt, intercept
    api.send(wifi_turn(response=f"<text>{REPLY}</text>"))
    data = measure(api)
    assert verdicts(data) == {"KNOWLEDGE": "needed"}
    assert len(model.prompts) == data["calls"] + 2


def test_written_text_is_made_fit_to_store(api, model):
    model.write = lambda prompt: f"a\x00b\ud800 {KEY}"
    api.send(wifi_turn())
    assert measure(api, method="whatif")["reruns"][0] == "a\ufffdb\ufffd [masked]"


def test_an_endpoint_that_seems_to_cut_prompts_is_pointed_out(api, model):
    answer = {"choices": [{"message": {"content": REPLY}}], "usage": {"prompt_tokens": 512}}
    model.intercept = lambda body: (200, answer, {})
    api.send(wifi_turn(texts={"BULK": "Many words stand here. " * 400}))
    assert "far fewer tokens" in measure(api, method="whatif")["notes"][0]
