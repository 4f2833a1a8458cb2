import asyncio
import contextlib
import inspect

import pytest
from starlette.responses import StreamingResponse

pytestmark = pytest.mark.once


@pytest.fixture
def observatory(connect):
    return connect()


@pytest.fixture
def texts(observatory, stored):
    return lambda turn: [entry["output"]["text"] for entry in stored(observatory, turn)["providerEntries"]]


@pytest.fixture
def echo(observatory):
    return observatory.provider("ECHO")(lambda text: text)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_generator_provider_has_its_text_and_its_own_time(observatory, stored, monkeypatch, is_async):
    clock = [0]

    def notes():
        for piece in ("Oolong, ", "sencha"):
            clock[0] += 1
            yield piece

    async def async_notes():
        for piece in notes():
            yield piece

    async def read():
        pieces = observatory.provider("NOTES")(async_notes if is_async else notes)()
        assert (inspect.isasyncgen if is_async else inspect.isgenerator)(pieces)
        first = await anext(pieces) if is_async else next(pieces)
        clock[0] += 60
        return [first, *([piece async for piece in pieces] if is_async else pieces)]

    with observatory.turn("Hi") as turn, monkeypatch.context() as patch:
        patch.setattr("time.perf_counter", lambda: clock[0])
        assert asyncio.run(read()) == ["Oolong, ", "sencha"]
    [entry] = stored(observatory, turn)["providerEntries"]
    assert (entry["output"]["text"], entry["durationMs"], entry["runs"]) == ("Oolong, sencha", 2000, 1)


def test_a_generator_provider_behaves_as_before_and_is_recorded_however_it_ends(observatory, stored):
    @observatory.provider
    def talk(name):
        with contextlib.suppress(KeyError):
            yield (yield name)
        return "done"

    with observatory.turn("Hi") as turn:
        answered, failed, closed, left = (talk(name) for name in ("answered", "failed", "closed", {"left": 1}))
        for each in (answered, failed, closed, left):
            next(each)
        assert answered.send(" twice") == " twice"
        with pytest.raises(StopIteration, match="done"):
            answered.throw(KeyError())
        with pytest.raises(OSError):
            failed.throw(OSError("gone"))
        closed.close()
    assert [(entry["output"]["text"], entry["error"]) for entry in stored(observatory, turn)["providerEntries"]] == [
        ("answered twice", None),
        ("failed", "OSError: gone"),
        ("closed", None),
        ('[{"left": 1}]', None),
    ]


def test_async_generator_providers_that_are_left_open_close_quietly(observatory, texts, caplog):
    @observatory.provider
    async def count(name):
        yield name
        yield "never read"

    left = [count(str(number)) for number in range(20)]

    async def read():
        for each in left:
            await anext(each)

    with observatory.turn("Hi") as turn:
        asyncio.run(read())
    assert (sorted(map(int, texts(turn))), caplog.text) == (list(range(20)), "")


@pytest.mark.parametrize("is_async", [False, True])
def test_turns_that_starlette_streams_keep_their_own_entries(observatory, echo, texts, is_async):
    turns = {}

    def answer(name):
        with observatory.turn(name) as turns[name]:
            for step in range(3):
                yield echo(f"{name} {step}")

    async def async_answer(name):
        async with observatory.turn(name) as turns[name]:
            for step in range(3):
                yield await asyncio.to_thread(echo, f"{name} {step}")

    async def serve():
        both = asyncio.Barrier(2)
        responses = [StreamingResponse((async_answer if is_async else answer)(name)) for name in ("Ann", "Bo")]
        scope = {"type": "http", "asgi": {"spec_version": "2.4"}}
        await asyncio.gather(*(response(scope, None, lambda _: both.wait()) for response in responses))

    asyncio.run(serve())
    assert [texts(turn) for turn in (turns["Ann"], turns["Bo"])] == [
        [f"{name} {step}" for step in range(3)] for name in ("Ann", "Bo")
    ]


def test_generators_that_are_read_in_turn_keep_their_entries_apart(observatory, echo, texts):
    def answer(name):
        with observatory.turn(name) as turn:
            yield turn
            with observatory.turn("Aside") as aside:
                echo(f"{name} aside")
                yield aside
                echo(f"{name} still aside")
            echo(name)

    with observatory.turn("Reader") as reader:
        steps = []
        for pair in zip(answer("Ann"), answer("Bo"), strict=True):
            steps.append(pair)
            echo("Reader")
        assert observatory.current_turn is reader
    assert [texts(turn) for turn in (reader, *steps[0])] == [["Reader"], ["Ann"], ["Bo"]]
    assert [texts(turn) for turn in steps[1]] == [[f"{name} aside", f"{name} still aside"] for name in ("Ann", "Bo")]
    assert observatory.current_turn is None


def test_so_do_async_ones_and_the_tasks_that_they_await(observatory, echo, texts):
    async def later(text):
        return echo(text)

    async def answer(name):
        async with observatory.turn(name) as turn:
            yield turn
            await asyncio.gather(later(f"{name} in a task"))
            yield echo(name)

    async def read():
        answers = [answer("Ann"), answer("Bo")]
        return [await anext(each, None) for _ in range(3) for each in answers][:2]

    assert [texts(turn) for turn in asyncio.run(read())] == [["Ann in a task", "Ann"], ["Bo in a task", "Bo"]]


def test_a_generator_that_only_opens_a_turn_lends_it_to_its_caller(observatory, echo, texts):
    def opened():
        with observatory.turn("Hi") as turn:
            yield turn

    dependency = opened()
    outer = next(dependency)
    echo("Outer")
    next(dependency, None)
    with observatory.turn("Around"), contextlib.ExitStack() as stack:
        inner = stack.enter_context(contextlib.contextmanager(opened)())
        echo("Inner")
    assert (texts(outer), texts(inner)) == (["Outer"], ["Inner"])
