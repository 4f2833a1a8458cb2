"""What hosted and local endpoints really do, each played by the stand-in."""

import socket
from urllib.parse import urlsplit

import pytest

from observatory_app.prove.llm.config import ModelConfig
from observatory_app.prove.llm.echoes import Token, last_logprobs
from observatory_app.prove.llm.endpoint import Endpoint
from observatory_app.prove.llm.errors import ModelError
from observatory_app.prove.llm.scorers import find_scorer
from observatory_app.prove.llm.transport import Transport
from observatory_app.prove.llm.writing import Writer
from observatory_app.turns.requests import Chat
from tests.observatory_app.prove.measuring.support import FACT, measure, verdicts, wifi_turn
from tests.support.model_stand_in import completion

HELLO = Chat.of("Hello?")


@pytest.fixture
def endpoint(model):
    with Transport(ModelConfig(urlsplit(model.url))) as transport:
        yield Endpoint(transport)


@pytest.mark.parametrize(
    ("status", "error", "code", "tries"),
    [
        (400, {"message": "API key not valid. Please pass a valid API key."}, "KEY_REFUSED", 1),
        (401, {"message": "No auth credentials found"}, "KEY_REFUSED", 1),
        (402, {"message": "Pay up"}, "NO_CREDIT", 1),
        (429, {"code": "insufficient_quota"}, "NO_CREDIT", 1),
        (429, {"code": "rate_limit_exceeded"}, "RATE_LIMITED", 6),
        (200, {"code": 502, "message": "Provider returned error"}, "ENDPOINT_FAILED", 6),
        (502, {}, "ENDPOINT_FAILED", 6),
        (404, {"code": "model_not_found"}, "REFUSED", 1),
    ],
)
def test_the_true_cause_is_named_and_only_what_may_pass_is_retried(model, endpoint, status, error, code, tries):
    model.kind, model.intercept = "hosted", lambda body: (status, {"error": error}, {})

    with pytest.raises(ModelError) as raised:
        find_scorer(endpoint)

    assert (raised.value.code, len(model.chats)) == (code, tries)


def test_a_dead_proxy_is_named(model, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for name in ("no_proxy", "NO_PROXY", "http_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{unused.getsockname()[1]}")
        config = ModelConfig(urlsplit("http://model.invalid/v1"))
        with Transport(config) as transport, pytest.raises(ModelError, match="The proxy that HTTP_PROXY"):
            Endpoint(transport).identify()


@pytest.mark.parametrize(
    "too_short",
    [
        completion(None, finish_reason="length"),
        completion("The", finish_reason="length"),
        completion("<think>" + "Let me see. " * 40, finish_reason="length"),
        completion("It is " * 50, finish_reason="length", usage={"completion_tokens_details": {"reasoning_tokens": 9}}),
        (400, {"error": {"message": "Could not finish because max_tokens or model output limit was reached."}}, {}),
    ],
)
def test_a_thinking_model_gets_its_own_option_and_room_to_think(model, endpoint, too_short):
    def intercept(body):
        if "max_tokens" in body:
            return 400, {"error": {"message": "Unsupported parameter. Use 'max_completion_tokens' instead."}}, {}
        return too_short if body["max_completion_tokens"] < 10_000 else completion("Perhaps.</think>At nine.")

    model.intercept, writer = intercept, Writer(endpoint)

    assert [writer.write(HELLO, 100).text for _ in range(2)] == ["At nine."] * 2
    assert len(model.chats) == 5


def test_a_wordy_reply_is_cut_and_not_taken_for_thinking(model, endpoint):
    model.intercept = lambda body: completion("word " * 80, finish_reason="length")
    assert (Writer(endpoint).write(HELLO, 100).is_cut, len(model.chats)) == (True, 1)


def test_a_setting_that_is_refused_is_left_out(model, endpoint):
    model.intercept = lambda body: "top_k" in body and (400, {"error": "Unknown parameter: 'top_k'"}, {})

    written = Writer(endpoint).write(HELLO._replace(settings={"top_k": 5, "temperature": 0.2, "max_tokens": 7}), 100)

    assert written.notes == ("The endpoint refused the setting top_k, so it was left out.",)
    assert (model.chats[-1]["temperature"], model.chats[-1]["max_tokens"]) == (0.2, 7)


@pytest.mark.parametrize(
    ("context", "bytes_a_token", "is_cut"), [(2_048, 3, True), (1_000, 4, True), (9_999, 7, False)]
)
def test_a_prompt_that_is_cut_silently_is_told_from_one_that_tokenizes_well(
    model, endpoint, context, bytes_a_token, is_cut
):
    def intercept(body):
        return completion("Yes.", usage={"prompt_tokens": min(len(str(body["messages"])) // bytes_a_token, context)})

    model.intercept, long = intercept, Chat.of("Many words stand here. " * 350)

    if is_cut:
        with pytest.raises(ModelError, match=f"read only {context:,} tokens"):
            Writer(endpoint).write(long, 10)
    else:
        assert [Writer(endpoint).write(long, 10).text for _ in range(2)] == ["Yes."] * 2 and len(model.chats) == 3


@pytest.mark.parametrize("kind", ["vllm", "together", "fireworks"])
def test_endpoints_that_score_a_prompt_find_the_line(api, model, kind):
    model.kind = kind
    api.send(wifi_turn())

    data = measure(api)

    assert (data["method"], verdicts(data)) == ("score", {"KNOWLEDGE": "needed"})
    assert [(line["text"], line["effect"]) for line in data["providers"][0]["lines"]] == [(FACT, 8)]


def test_a_text_is_found_at_the_prompts_end_even_if_its_characters_come_in_parts():
    pieces = ["票", "18", "欧", "<|assistant|>", "▁\ufffd", "\ufffd", "18", "欧", "<|end|>"]
    tokens = [Token(piece, -at) for at, piece in enumerate(pieces)]

    assert last_logprobs(tokens, "票18欧")[0] == [-4, -5, -6, -7]
    with pytest.raises(ValueError):
        last_logprobs([*tokens, *[Token("more", -1)] * 30], "票18欧")


def test_drafted_tokens_are_noticed(api, model):
    def drafted(body):
        choice = model._choice(body)
        for token in (choice["logprobs"] or {"content": []})["content"][1:]:
            token |= {"logprob": 0.0, "top_logprobs": []}
        return 200, {"choices": [choice]}, {}

    model.intercept = drafted
    api.send(wifi_turn())

    assert "speculative decoding" in measure(api, method="score")["error"]["message"]
    assert measure(api)["method"] == "whatif"


def test_a_thought_that_the_template_opens_is_closed_before_the_text(model, endpoint):
    model.template += "<think>\n"

    score = find_scorer(endpoint).score(HELLO, "Hello.")

    first = int(model.chats[-1]["grammar"].split("<[")[3].partition("]")[0])
    assert (model.pieces[first], score.tokens) == ("think", 2)
