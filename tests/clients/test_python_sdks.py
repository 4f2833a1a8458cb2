"""The real openai and anthropic SDKs, between a stand-in for their vendors and the real server."""

import asyncio
import base64
import json
import re
import weakref
from operator import attrgetter
from typing import NamedTuple

import anthropic
import openai
import pydantic
import pytest

from tests.clients.model_vendors import ARGUMENTS, PIECES, TEXT, Vendors
from tests.support.processes import PROJECT

pytestmark = [pytest.mark.once, pytest.mark.filterwarnings("error::UserWarning")]

SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}, "headers": {"type": "string"}}}
TOOL = {"name": "lookup", "parameters": SCHEMA}
QUESTION = {"role": "user", "content": "Where is order 4417?"}
IMAGE = base64.b64encode(bytes(range(250)) * 24_000).decode()


class Api(NamedTuple):
    sdk: object
    path: str
    request: dict
    messages: str = "messages"


APIS = {
    "chat": Api(
        openai,
        "chat.completions",
        {
            "messages": [{"role": "system", "content": "Be brief."}, QUESTION],
            "tools": [{"type": "function", "function": TOOL}],
        },
    ),
    "responses": Api(
        openai,
        "responses",
        {"instructions": "Be brief.", "input": [QUESTION], "tools": [{"type": "function", **TOOL}]},
        "input",
    ),
    "anthropic": Api(
        anthropic,
        "messages",
        {
            "system": [{"type": "text", "text": "Be brief."}],
            "messages": [QUESTION],
            "tools": [{"name": "lookup", "input_schema": SCHEMA}],
            "max_tokens": 99,
        },
    ),
}
every_api = pytest.mark.parametrize("api", APIS.values(), ids=APIS)


@pytest.fixture(scope="module")
def vendors():
    with Vendors() as made:
        yield made


@pytest.fixture
def resource(vendors):
    def make(api, is_async=False):
        name = "Async" * is_async + ("OpenAI" if api.sdk is openai else "Anthropic")
        return attrgetter(api.path)(getattr(api.sdk, name)(base_url=vendors.url, api_key="unused", max_retries=0))

    return make


@pytest.fixture
def observatory(connect):
    return connect()


@pytest.fixture
def only_call(observatory, stored):
    def read(turn):
        [call] = stored(observatory, turn)["modelCalls"]
        return call

    return read


def assert_whole(call):
    assert (call["model"], call["response"], call["error"]) == ("small", TEXT, None)
    assert call["toolCalls"] == [{"id": "c1", "name": "lookup", "arguments": ARGUMENTS}]
    assert call["usage"] == {"inputTokens": 90, "cachedTokens": 80, "outputTokens": 12}
    assert (call["system"] or call["messages"][0]["text"], call["tools"]) == ("Be brief.", [TOOL])
    assert call["messages"][-1] == {"role": "user", "text": QUESTION["content"]}
    assert call["durationMs"] > 0


def read_until(stream, text):
    for event in stream:
        if text in repr(event):
            return


@every_api
@pytest.mark.parametrize("way", ["whole", "stream", "helper"])
def test_a_wrapped_method_records_all_of_a_call(observatory, resource, only_call, caplog, api, way):
    def ask(wrap):
        request = api.request | {"model": "small"}
        if way == "helper":
            with wrap(resource(api).stream)(**request) as stream:
                return type(stream), [repr(event) for event in stream]
        answer = wrap(resource(api).create)(**request, stream=way == "stream")
        return type(answer), [repr(each) for each in answer]

    with observatory.turn("Hi") as turn:
        assert ask(observatory.model) == ask(lambda method: method)
    assert_whole(only_call(turn))
    assert "Observatory" not in caplog.text


@every_api
@pytest.mark.parametrize("way", ["whole", "stream", "helper"])
def test_so_does_an_async_one(observatory, resource, only_call, api, way):
    async def ask(wrap):
        request, methods = api.request | {"model": "small"}, resource(api, is_async=True)
        if way == "whole":
            return await wrap(methods.create)(**request)
        manager = wrap(methods.stream)(**request) if way == "helper" else None
        async with manager or await wrap(methods.create)(**request, stream=True) as stream:
            return type(stream), [repr(event) async for event in stream]

    with observatory.turn("Hi") as turn:
        assert asyncio.run(ask(observatory.model)) == asyncio.run(ask(lambda method: method))
    assert_whole(only_call(turn))


@every_api
@pytest.mark.parametrize("way", ["whole", "stream", "helper", "chunks", "helper's events", "helper's result"])
def test_a_block_takes_the_same_arguments_and_any_form_of_the_response(observatory, resource, only_call, api, way):
    request, methods = api.request | {"model": "small"}, resource(api)
    with observatory.turn("Hi") as turn, turn.model_call(**request) as call:
        if way == "whole":
            call.response = methods.create(**request)
        elif way == "stream":
            call.response = methods.create(**request, stream=True)
            list(call.response)
        elif way == "chunks":
            call.response = list(methods.create(**request, stream=True))
        else:
            with methods.stream(**request) as stream:
                final = next(name for name in dir(stream) if re.fullmatch("get_final_(?!text).*", name))
                if way == "helper":
                    call.response = stream
                    stream.until_done()
                else:
                    call.response = list(stream) if way == "helper's events" else getattr(stream, final)()
    assert_whole(only_call(turn))


def test_a_helpers_text_stream_is_followed(observatory, resource, only_call):
    api = APIS["anthropic"]
    with (
        observatory.turn("Hi") as turn,
        observatory.model(resource(api).stream)(**api.request, model="small") as stream,
    ):
        assert list(stream.text_stream) == PIECES
    assert_whole(only_call(turn))


@every_api
def test_an_abandoned_stream_has_what_arrived_and_is_not_kept_open(observatory, resource, only_call, api):
    with observatory.turn("Hi") as turn:
        stream = observatory.model(resource(api).create)(**api.request, model="small", stream=True)
        read_until(stream, PIECES[1])
        alive, response = weakref.ref(stream), stream.response
        del stream
        assert (alive(), response.is_closed) == (None, True)
    call = only_call(turn)
    assert (call["response"], call["error"], (call["usage"] or {}).get("outputTokens")) == ("Let me look ", None, None)


@every_api
@pytest.mark.parametrize("is_async", [False, True])
def test_a_stream_that_fails_has_what_arrived_and_the_error(observatory, resource, only_call, api, is_async):
    create = observatory.model(resource(api, is_async).create)

    async def read():
        stream = create(**api.request, model="breaks", stream=True)
        return [event async for event in await stream] if is_async else list(stream)

    with observatory.turn("Hi") as turn, pytest.raises(api.sdk.APIError, match="Overloaded"):
        asyncio.run(read())
    call = only_call(turn)
    assert (call["response"], "Overloaded" in call["error"]) == ("Let me look ", True)


def test_a_stream_that_is_given_too_late_is_logged(observatory, resource, caplog):
    api = APIS["chat"]
    with observatory.turn("Hi") as turn, turn.model_call(**api.request) as call:
        list(stream := resource(api).create(**api.request, model="small", stream=True))
        call.response = stream
    assert "Set `response` before you read it" in caplog.text


def test_a_tool_loop_has_each_call_as_it_was_made(observatory, resource, stored):
    create, messages = observatory.model(resource(APIS["chat"]).create), [QUESTION]
    request = APIS["chat"].request | {"model": "small", "messages": messages, "temperature": 0.2}

    @observatory.tool
    def lookup(order_id):
        return {"order": order_id, "city": "München"}

    with observatory.turn("Hi") as turn:
        while (message := create(**request, seed=openai.omit, top_p=openai.NOT_GIVEN).choices[0].message).tool_calls:
            result = json.dumps(lookup(**json.loads(message.tool_calls[0].function.arguments)))
            messages += [message, {"role": "tool", "tool_call_id": "c1", "content": result}]
        turn.reply(message.content)

    found = stored(observatory, turn)
    [first, second], [entry] = found["modelCalls"], found["providerEntries"]
    assert [len(first["messages"]), len(second["messages"])] == [1, 3]
    assert (second["messages"][1]["toolCalls"], first["settings"]) == (first["toolCalls"], {"temperature": 0.2})
    assert (entry["providerName"], entry["arguments"], entry["reachedPrompt"]) == ("tool:lookup", ARGUMENTS, True)
    assert found["timestamp"] <= first["timestamp"] <= entry["timestamp"] <= second["timestamp"]
    assert (first["purpose"], second["purpose"]) == ("reply", "reply")


@every_api
def test_generators_reach_both_the_model_and_the_record(observatory, resource, only_call, vendors, api):
    kind = "input_text" if api.messages == "input" else "text"
    question = {"role": "user", "content": iter([{"type": kind, "text": QUESTION["content"]}])}
    lazy = {api.messages: iter([*api.request[api.messages][:-1], question]), "tools": iter(api.request["tools"])}
    with observatory.turn("Hi") as turn:
        observatory.model(resource(api).create)(**api.request | lazy, model="small")
    assert_whole(only_call(turn))
    assert vendors.requests[-1][api.messages][-1]["content"][0]["text"] == QUESTION["content"]


def test_a_block_leaves_a_generator_for_the_model_and_says_so(observatory, caplog):
    messages = iter([QUESTION])
    with observatory.turn("Hi") as turn:
        turn.model_call(messages=messages, system=anthropic.omit)
    assert list(messages) == [QUESTION]
    assert "observatory.model()" in caplog.text


def test_a_class_as_the_format_gives_its_schema(observatory, only_call):
    class Order(pydantic.BaseModel):
        role: str

    with observatory.turn("Hi") as turn:
        turn.model_call([QUESTION], response_format=Order, response=Order(role="cook"))
    call = only_call(turn)
    assert call["settings"]["response_format"]["schema"] == Order.model_json_schema()
    assert call["response"] == '{"role": "cook"}'


def test_the_settings_that_a_replay_needs_are_kept(observatory, only_call):
    settings = {
        "text": {"format": {"type": "json_object"}},
        "output_config": {"effort": "low"},
        "thinking": {"type": "enabled", "budget_tokens": 1024},
        "previous_response_id": "resp_0a1b2c3d4e5f60718293a4b5c6d7e8f9",
        "thread": {"type": "continue", "previous_message_id": "msg_01XFDUDYJgAACzvnptvVoYEL"},
    }
    with observatory.turn("Hi") as turn:
        turn.model_call([QUESTION], **settings)
    assert only_call(turn)["settings"] == settings


def test_calls_that_share_an_index_stay_apart(observatory, only_call):
    def chunk(**call):
        return {"object": "chat.completion.chunk", "choices": [{"delta": {"tool_calls": [call]}}]}

    chunks = [chunk(id=name, function={"name": name, "arguments": "{}"}) for name in ("brew", "pour")]
    with observatory.turn("Hi") as turn:
        turn.model_call([QUESTION], response=[{"object": "", "choices": []}, *chunks])
    assert [call["name"] for call in only_call(turn)["toolCalls"]] == ["brew", "pour"]


def test_a_response_that_reports_its_failure_has_the_error(observatory, only_call):
    events = [{"type": "response.created"}, {"type": "response.failed", "response": {"error": {"message": "Down"}}}]
    with observatory.turn("Hi") as turn:
        turn.model_call(input="Hi", model="small", response=events)
    call = only_call(turn)
    assert (call["error"], call["response"]) == ("Down", "")


@pytest.mark.parametrize(
    ("part", "marker"),
    [
        ({"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE}"}}, "[image/png, 6.0 MB]"),
        ({"type": "input_file", "file_data": f"data:application/pdf;base64,{IMAGE}"}, "[application/pdf, 6.0 MB]"),
        ({"type": "file", "file": {"file_data": IMAGE}}, "[file, 6.0 MB]"),
        ({"type": "input_audio", "input_audio": {"data": IMAGE, "format": "wav"}}, "[audio, 6.0 MB]"),
        (
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": IMAGE}},
            "[image/png, 6.0 MB]",
        ),
        (
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PROJECT / "a.png"}},
            "[image/png]",
        ),
        (
            {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "GATC" * 300}},
            "GATC" * 300,
        ),
    ],
    ids=["image", "PDF", "bare file", "audio", "Anthropic", "path", "text"],
)
def test_a_file_leaves_as_a_marker(connect, stored, part, marker):
    observatory = connect(queue_bytes=20_000)
    with observatory.turn("Hi") as turn:
        turn.model_call([{"role": "user", "content": [part]}])
        turn.tool_call("camera", {"like": part}, result=[part])
    found = stored(observatory, turn)
    assert (found["modelCalls"][0]["messages"][0]["text"], found["tags"]) == (marker, [])


def test_no_key_or_header_among_the_arguments_is_sent(connect, stored, resource, proxy):
    observatory = connect(url=proxy.url, secrets=["canary-listed"])
    create = observatory.model(resource(APIS["responses"]).create)
    remote = {"type": "mcp", "server_label": "shop", "server_url": "http://127.0.0.1/canary-1"}
    request = {
        "input": "Hi",
        "tools": [remote | {"headers": {"X-Shop": "canary-2"}, "authorization": "canary-3"}],
        "extra_headers": {"Authorization": "Bearer canary-4"},
        "extra_query": {"key": "canary-5"},
        "extra_body": {"vendor_key": "canary-6", "top_k": 4},
        "timeout": 30,
    }
    with pytest.raises(openai.AuthenticationError, match="canary-4"), observatory.turn("Hi") as turn:
        create(**request, model="small")
        list(create(**request, model="small", stream=True))
        turn.model_call([QUESTION], api_key="canary-7", mcp_servers=[{"authorization_token": "canary-8"}])
        turn.tool_call("check", {"status": "canary-listed"})
        create(**request, model="refuses")
    found = stored(observatory, turn)
    assert [each.text for each in proxy.requests if "canary" in each.text] == []
    first = found["modelCalls"][0]
    assert (first["settings"], first["tools"]) == ({"top_k": 4}, [{"type": "mcp", "server_label": "shop"}])
    assert "Bad key" in found["error"]


def test_a_long_tool_loop_is_sent_whole_with_each_message_once(connect, proxy, stored):
    observatory, messages = connect(url=proxy.url, queue_bytes=200_000, secrets=["hunter-two"]), [QUESTION]
    with observatory.turn("Hi") as turn:
        for step in range(60):
            messages.append({"role": "assistant", "content": f"Step {step} of hunter-two. " * 12})
            turn.model_call(messages, system="Be brief.", tools=[{"name": "look"}])
    found = stored(observatory, turn)
    assert (found["tags"], [len(call["messages"]) for call in found["modelCalls"]]) == ([], list(range(2, 62)))
    assert {(call["system"], call["tools"][0]["name"]) for call in found["modelCalls"]} == {("Be brief.", "look")}
    assert proxy.requests[-1].text.count("Step 0 of [masked].") == 12


def test_the_manuals_examples_run(server, vendors, monkeypatch, caplog):
    settings = {"OBSERVATORY_URL": server.url, "OBSERVATORY_API_KEY": server.key}
    for vendor in ("OPENAI", "ANTHROPIC"):
        settings |= {f"{vendor}_BASE_URL": vendors.url, f"{vendor}_API_KEY": "unused"}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (PROJECT / "docs/python-client.md").read_text(), re.DOTALL):
        exec(example, names)

    with names["observatory"] as observatory:
        assert observatory.flush(30)
    path = f"/api/agents/{observatory.agent_id}/turns"
    turns = [server.data(f"{path}/{each['interactionId']}") for each in server.data(path)["turns"]]
    assert [turn["responseText"] for turn in turns] == [TEXT] * 3
    assert [[call["response"] for call in turn["modelCalls"]] for turn in turns] == [[TEXT], [TEXT], [TEXT, TEXT]]
    assert {entry["providerName"] for entry in turns[-1]["providerEntries"]} == {"POLICY", "tool:lookup"}
    assert "Observatory" not in caplog.text
