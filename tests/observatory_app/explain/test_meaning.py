"""How a model's opinions are asked for, kept and used. tests/model has the real model."""

import re
import threading

import pytest
from django.core.management import CommandError, call_command

from observatory_app.explain.meaning import keeping, tasks
from observatory_app.explain.meaning.model import ModelProblem, Weights
from observatory_app.explain.meaning.readings import read_turn
from observatory_app.jobs.leases import Lease
from observatory_app.models import Agent, Job, Reading, Turn
from tests.observatory_site.pages.support import turn_path, visit
from tests.support.api import data_of
from tests.support.deeds import traced
from tests.support.jobs import check_turns, work_off
from tests.support.turns import ANA, BEN, prompted, turn_id
from tests.support.waiting import wait_for

KIDS, SMOKING = "Children travel free of charge.", "Smoking is prohibited."
PARAPHRASE, OPPOSITE = "Kids don't have to pay.", "Light up wherever you like."
SUBJECTS = (("children", "kids"), ("smoking", "light up"), ("sailing", "boat"), ("ship", "ship"))


class StandIn:
    """It knows four subjects. It finds everything about children entailed, and all else contradicted."""

    name, is_multilingual = "acme/nli", False

    def __init__(self):
        self.asked, self.meanwhile = [], lambda: None

    def nearness(self, sentence, lines):
        return [0.7 * any(a in line.lower() and b in sentence.lower() for a, b in SUBJECTS) for line in lines]

    def weigh(self, premise, sentence):
        self.asked.append((premise, sentence))
        self.meanwhile()
        is_another_thing = sentence.startswith("Also") and "ship" in sentence
        return Weights(1, 0) if "kids" in sentence.lower() else Weights(0, 0 if is_another_thing else 1)


@pytest.fixture
def reader(settings, monkeypatch):
    settings.OBSERVATORY_CHECKER = StandIn.name
    monkeypatch.setattr(keeping.STATE, "ready", StandIn())
    return keeping.STATE.ready


def saying(reply, number=1, lines=(KIDS, SMOKING), **fields):
    sent = prompted(number, texts={"RULES": "\n".join(lines)}, responseText=reply, **fields)
    sent["modelCalls"][0]["response"] = reply
    return sent


def read(api, reader, *turns):
    api.send(*turns)
    for key in Turn.objects.values_list("pk", flat=True):
        read_turn(reader, key)


def verdicts(data):
    return [(each["verdict"], *(line["text"] for line in each["lines"][:1])) for each in data["sources"]]


def test_a_turn_that_is_asked_for_is_read_in_the_background_and_then_judged_by_meaning(api, reader, admin_client):
    api.send(saying(f"{PARAPHRASE} {OPPOSITE}"))
    assert (traced(api)["checkedBy"], reader.asked) == ("rules", [])
    assert "acme/nli is reading it" in visit(admin_client, turn_path(1))
    assert "is reading" in admin_client.get(f"{turn_path(1)}reading/").text

    work_off()

    data = api.data(f"turns/{turn_id(1)}/sources", wait="true")
    assert (data["checkedBy"], verdicts(data)) == ("acme/nli", [("supported", KIDS), ("differs", SMOKING)])
    assert api.numbers(flag="differs") == [1] and admin_client.get(f"{turn_path(1)}reading/").text == ""
    page = visit(admin_client, turn_path(1))
    assert "for meaning by acme/nli" in page and "A small model judged this" in page
    assert verdicts(api.data(f"turns/{turn_id(1)}/sources", start=0, end=4)) == [("supported", KIDS)]


def test_reach_and_shares_use_its_verdicts(api, reader):
    def figures():
        api.data("plugins/observatory/providers")
        work_off()
        [provider] = api.data("plugins/observatory/providers")["providers"]
        return (
            api.data("reach", text=KIDS)["repeated"],
            api.data("reach", text=SMOKING)["repeated"],
            provider["sourceShare"],
        )

    api.send(saying(PARAPHRASE))
    assert figures() == (0, 0, None)
    read_turn(reader, Turn.objects.get().pk)
    assert figures() == (1, 0, 1)


@pytest.mark.parametrize(
    ("line", "reply", "verdict"),
    [
        ("Children pay $5.", "Children pay $9, as all kids do.", "differs"),
        ("Children get a discount.", "Kids pay $9.", "unsourced"),
        ('{"sailing": "late", "status": "open"}', "The boat sailing is open.", "partial"),
        ("Smoking is prohibited unless a sign allows it.", OPPOSITE, "unsourced"),
        ("We ship to France.", "We ship to Spain.", "unsourced"),
        (SMOKING, "I cannot light up for you.", "unsourced"),
        (KIDS, "Die Kids müssen nicht bezahlen und sind frei.", "unsourced"),
    ],
)
def test_what_the_model_may_not_decide(api, reader, line, reply, verdict):
    read(api, reader, saying(reply, lines=[line]))
    assert traced(api)["sources"][0]["verdict"] == verdict


def test_a_figure_reaches_the_model_in_one_spelling(api, reader):
    read(api, reader, saying("The last boat leaves at 10:45 pm.", lines=["Last sailing: 22:45"]))
    assert reader.asked[0][0] == "Last sailing: 10:45 pm"


def test_badly_rated_turns_come_first_then_flagged_ones_and_then_a_sample(api, reader):
    thumb_down = {"scores": [{"name": "feedback", "value": False}]}
    api.send(saying(PARAPHRASE, 1, **thumb_down), saying("It is $77.", 2), saying(OPPOSITE, 3))
    first_places = dict.fromkeys(tasks.unread(list(Agent.objects.all()), reader.name))
    assert [Turn.objects.get(pk=key).question_text for key in first_places] == [f"Question {n}?" for n in (1, 2, 3)]

    Job.objects.create(task="read-turns", key="", arguments={}, due_at=0)
    Lease.take(Job.objects.get(task="read-turns")).run()

    assert Reading.objects.count() == 3 and api.numbers(flag="differs") == [3]


def test_a_reading_outlasts_a_repeat_of_its_turn_but_not_a_change(api, reader):
    read(api, reader, saying(OPPOSITE))

    api.send(saying(OPPOSITE, tags=["seen"]))
    check_turns()
    assert (traced(api)["checkedBy"], api.numbers(flag="differs")) == ("acme/nli", [1])
    api.send(saying(OPPOSITE, lines=[KIDS]))
    check_turns()
    assert (traced(api)["checkedBy"], api.numbers(flag="differs")) == ("rules", [])


def test_a_reading_holds_no_words_and_goes_at_masking_and_erasure(api, reader, settings):
    question = "Is my sister Wilhelmina on the passenger list?"
    bens = saying(PARAPHRASE, 2, lines=[KIDS, f"Ana: {question}"], entityId=BEN, entityName="Ben")
    read(api, reader, saying(OPPOSITE, questionText=question), bens, saying(f"{OPPOSITE} ZX-9", 3, entityId=BEN))
    assert not re.search("Wilhelmina|Kids|Smoking", str(list(Reading.objects.values())))

    data_of(api.delete(f"entities/{ANA}"))
    assert Reading.objects.count() == 1
    settings.OBSERVATORY_MASK_PATTERNS = [re.compile(r"ZX-\d")]
    call_command("mask")
    assert not Reading.objects.exists()


def test_a_turn_that_changes_while_it_is_read_keeps_no_opinion(api, reader):
    reader.meanwhile = lambda: api.send(saying("Hello."))
    read(api, reader, saying(OPPOSITE))
    assert not Reading.objects.exists() and api.numbers(flag="differs") == []


def test_a_job_waits_if_the_models_process_has_ended(api, reader):
    def end():
        raise ModelProblem("It ended.")

    api.send(saying(OPPOSITE))
    traced(api)
    reader.meanwhile = end
    assert (
        Lease.take(Job.objects.get(task="read-open-turn")).run() is False
        and Job.objects.filter(task="read-open-turn").exists()
    )


def test_only_a_few_requests_may_wait(api, reader, monkeypatch):
    monkeypatch.setattr("observatory_app.api.sources._waiting", threading.Semaphore(0))
    api.send(saying(OPPOSITE))
    assert api.get(f"turns/{turn_id(1)}/sources", wait="true").status_code == 429


def test_without_a_model_the_page_says_how_to_get_one_and_nothing_waits(api, admin_client):
    api.send(saying(OPPOSITE))
    assert api.data(f"turns/{turn_id(1)}/sources", wait="true")["checkedBy"] == "rules"
    assert (
        "make meaning" in visit(admin_client, turn_path(1)) and not Job.objects.filter(task="read-open-turn").exists()
    )


def test_a_model_that_cannot_be_loaded_is_named_while_the_rules_go_on(api, admin_client, settings, monkeypatch):
    settings.OBSERVATORY_CHECKER = "acme/nli"
    monkeypatch.setattr("observatory_app.explain.meaning.model.find_spec", lambda name: None)
    monkeypatch.setattr(keeping.STATE, "problem", "")
    api.send(saying("Children travel for $9.", lines=["Children travel for $5."]))

    with keeping.model_in_background():
        wait_for(lambda: keeping.STATE.problem)
        data = api.data(f"turns/{turn_id(1)}/sources", wait="true")
    with pytest.raises(CommandError) as failure:
        call_command("analyze")

    told = (data["checkerProblem"], visit(admin_client, turn_path(1)).text, str(failure.value))
    assert all("acme/nli" in each and "`meaning` is not installed" in each for each in told)
    assert (data["checkedBy"], api.numbers(flag="differs")) == ("rules", [1])


def test_a_rebuild_leaves_the_turns_to_the_rules_again(api, reader):
    read(api, reader, saying(OPPOSITE))
    call_command("rebuild")
    check_turns()
    assert (traced(api)["checkedBy"], api.numbers(flag="differs")) == ("rules", [])


def test_the_page_says_who_judged_a_running_turn_and_why_a_sentence_lost_its_line(api, reader, admin_client):
    read(api, reader, saying("We ship to Spain.", lines=["We ship to France."]))
    api.send(saying(OPPOSITE, 2, status="running"))
    assert "seem to mean something else" in visit(admin_client, turn_path(1))
    assert "Judged by the rules." in (page := visit(admin_client, turn_path(2))) and "make meaning" not in page
