from hypothesis import given, settings
from hypothesis import strategies as st

from observatory_app.explain.sources.arguments import ArgumentTracer
from observatory_app.turns.chat import ToolCall
from observatory_site.pages.common.filters import as_seen
from tests.support.verdicts import ran, tracer, user

FIGURES = "$ € - 0 5 1.250 1e9 ٣ 12:30 2024-05-15 % k m mg days QZ101 a@b.io two " + "9" * 30
WORDS = 'not no non- if order status shipped refund İ ß 不 安全 false ? : ** _ ` [ ]( ) | # . , {"a": " } \\u00e9'
PIECES = [*FIGURES.split(), *WORDS.split(), " ", " ", " ", "\n", "\n- "]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(TEXTS, TEXTS, TEXTS)
def test_any_text_is_traced_to_places_that_hold_it(reply, line, value):
    messages = user(value or "?") + ran("refund", line, note=value)
    traced = tracer(reply, line + reply, messages, tool_calls=[ToolCall("send", {"to": value, "amount": reply})])
    call = traced.record.calls[0]

    sources = [*traced.sentences(), *(each.source for each in ArgumentTracer(traced).arguments())]
    sources += [traced.selection(0, len(reply) // 2 + 1)] if reply else []

    assert as_seen(reply).count("<") == 2 * as_seen(reply).count("<span")
    for source in sources:
        assert bool(source.lines) == (source.verdict not in ("unsourced", "none"))
        for each in source.lines:
            prompt = call.system if each.line.block.in_system else call.prompt
            assert prompt.startswith(each.passage.text, each.passage.start)
