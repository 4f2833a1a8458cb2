import pytest

from observatory_app.models import Agent, Score
from tests.support.spans import chat, log, pairs, span, turns


def evaluation(number, name="grounded", value=0.25, **more):
    named = {"name": name, "score.value": value, **more}
    return log(number, "gen_ai.evaluation.result", attributes={f"gen_ai.evaluation.{k}": v for k, v in named.items()})


def scores():
    return [
        [(each["name"], each["value"], each["bad"], each["comment"]) for each in turn["scores"]] for turn in turns()
    ]


def asking(number, user):
    return span(number, chat([{"role": "user", "content": f"Is shelf {number} open?"}]) | {"user.id": user}, parent=1)


@pytest.mark.parametrize("is_early", [True, False])
def test_an_evaluation_scores_the_exchange_of_its_span_whichever_comes_first(exporter, is_early):
    spans = [asking(2, "ann"), asking(3, "bob"), span(1, at=(0, 60))]
    events = [evaluation(3, explanation="No shelf is named.")] * 2

    for items in (events, spans) if is_early else (spans, events):
        exporter.send(*items)

    assert scores() == [[], [("grounded", 0.25, False, "No shelf is named.")]]


def test_a_label_alone_on_an_evaluators_own_span_is_a_boolean(exporter):
    attributes = pairs({"gen_ai.evaluation.name": "polite", "gen_ai.evaluation.score.label": "Fail"})
    judging = span(3, parent=1, events=[{"name": "gen_ai.evaluation.result", "attributes": attributes}])

    exporter.send(asking(2, "ann"), judging, span(1, at=(0, 60)))

    assert scores() == [[("polite", False, True, "Fail")]]
    assert "bad-score" in turns()[0]["flags"]


def test_an_evaluator_that_is_another_service_is_no_agent(exporter):
    exporter.send(asking(2, "ann"), span(1, at=(0, 60)))
    exporter.send(evaluation(2), service="nightly-judge")

    assert (Agent.objects.count(), scores()) == (1, [[("grounded", 0.25, False, "")]])


def test_an_evaluation_without_a_value_gets_a_notice(exporter):
    exporter.send(evaluation(2, value=None, **{"score.label": "so-so"}))

    assert not Score.objects.exists()
    assert "no label says pass or fail" in Agent.objects.get().last_refusal
