import random
from collections import Counter

import pytest

from observatory_app.notice.comparisons import outcomes, sides
from observatory_app.notice.comparisons.estimates import differ, mean_of, median_of, share_of, slow_end_of
from tests.support.api import error_of
from tests.support.turns import START, entry, prompted

RELEASES = {"by": "metadata.release", "a": "1.3", "b": "1.4"}
THUMB_DOWN = [{"name": "feedback", "value": False}]


def released(count=30, change=lambda at: {"status": "failed"} if at % 2 else {}):
    """Each turn is a conversation of its own. `change` gives the fields that differ in the second release."""
    for number in range(2 * count):
        is_new = number >= count
        rules = f"Be kind.\nRefunds {'are never given' if is_new else 'take five days'}."
        texts = {"RULES": rules, "KNOWLEDGE": f"Shelf {number % 4} holds the atlases."}
        fields = {"roomId": f"room {number}", "metadata": {"release": 1.4 if is_new else 1.3}, "durationMs": 400}
        turn = prompted(number + 1, texts=texts, **fields | (change(number - count) if is_new else {}))
        turn["modelCalls"][0]["costUsd"] = 0.02 if is_new else 0.01
        yield turn


def figures(data):
    return {(each["kind"], each["name"]): each for each in data["figures"]}


def test_two_releases_are_compared_with_the_lines_that_differ(api):
    api.send(
        *released(change=lambda at: {"status": "failed", "actions": ["REFUSE"], "scores": THUMB_DOWN} if at % 2 else {})
    )

    data = api.data("compare", **RELEASES)

    counts = [[data[side][name] for name in ("turns", "failed", "bad", "costUsd", "exact")] for side in "ab"]
    assert counts == [[30, 0, 0, 0.3, True], [30, 15, 15, 0.6, True]]
    assert data["summary"] == (
        "Compared with 1.3, 1.4 fails more often (50% against 0%), is rated bad more often (50% against 0%), costs "
        "more a turn ($0.020 against $0.010) and differs in 2 more figures, but nobody has rated or scored 1.3."
    )
    assert figures(data)["tool", "REFUSE"]["b"]["interval"] == pytest.approx([0.3315, 0.6685], abs=1e-4)
    assert not figures(data)["time", None]["differs"]
    assert data["changes"] == [
        {"providerName": "RULES", "text": "Refunds take five days.", "change": "removed"},
        {"providerName": "RULES", "text": "Refunds are never given.", "change": "added"},
    ]
    assert api.data("compare", **RELEASES, until=START + 41_000)["b"]["turns"] == 10


def test_a_few_turns_or_one_bad_conversation_are_too_little_to_tell(api):
    def in_three_rooms(at):
        return {"roomId": f"long {at % 3}", "status": "responded" if at % 3 else "failed"}

    turns = list(released(change=in_three_rooms))
    del turns[-1]["modelCalls"][0]["costUsd"]
    api.send(*turns)

    clumped, few = api.data("compare", **RELEASES), api.data("compare", **RELEASES, since=START + 28_000)

    assert (
        clumped["summary"]
        == "Too little to tell: 1.3 has 30 turns in 30 conversations, and 1.4 has 30 turns in 3 conversations."
    )
    assert clumped["tooLittle"] and clumped["b"]["failed"] == 10 and clumped["b"]["unpricedCalls"] == 1
    assert few["tooLittle"] and few["a"]["turns"] == 3


def visit_of(number, release, **fields):
    own = {"roomId": f"room {number}", "entityId": f"user {number}", "timestamp": START + number * 7_200_000}
    return prompted(
        number,
        modelCalls=[],
        **own | {"metadata": {"release": release}, "durationMs": 400, "providerEntries": []} | fields,
    )


@pytest.mark.parametrize(("room", "is_sampled"), [({}, False), ({"roomId": "den"}, False), ({}, True)])
def test_one_heavy_user_makes_no_difference(api, monkeypatch, room, is_sampled):
    if is_sampled:
        monkeypatch.setattr(sides, "SAMPLED_TURNS", 40)
    trouble = {"scores": THUMB_DOWN, "status": "failed", "durationMs": 30_000, "actions": ["REPLY", "REFUSE"]}
    api.send(*(visit_of(at, "1.3" if at < 30 else "1.4") for at in range(60)))
    api.send(*(visit_of(at, "1.4", entityId="heavy", **trouble, **room) for at in range(60, 80)))

    data = api.data("compare", **RELEASES)

    assert not any(each["differs"] for each in data["figures"])
    assert figures(data)["bad", None]["doubt"] == "The difference rests on one user."
    assert data["summary"].startswith("No figure of 1.3 and 1.4 clearly differs.")


@pytest.mark.parametrize("users", [[None], ["ana"], ["ana", "ben"], ["ana", "ben", "cy", "di", "ed"]])
def test_few_users_or_none_can_be_compared_at_the_slow_end(api, users):
    for_all = [{"entityId": users[at % len(users)], "durationMs": 400 if at < 56 else 30_000} for at in range(70)]
    api.send(*(visit_of(at, "1.3" if at < 35 else "1.4", **fields) for at, fields in enumerate(for_all)))

    summary = api.data("compare", **RELEASES)["summary"]

    assert summary == "Compared with 1.3, 1.4 is slower in its slowest turns (30.0 s against 400 ms)."


@pytest.mark.release
@pytest.mark.parametrize(("rated", "differs"), [(3, False), (30, True)])
def test_more_bad_ratings_must_hold_among_the_rated_turns(api, rated, differs):
    def scores(at):
        thumb = {"name": "feedback", "value": at != 0 if at < 30 else at % 2 == 0}
        return [{"name": "words", "value": 12}, *([thumb] if at < rated or at >= 30 else [])]

    api.send(*(visit_of(at, "1.3" if at < 30 else "1.4", scores=scores(at)) for at in range(60)))

    bad = figures(api.data("compare", **RELEASES))["bad", None]

    doubt = "The difference does not hold among the rated turns (33% of 3, and 50% of 30)."
    assert (bad["differs"], bad["doubt"]) == (differs, None if differs else doubt)


def test_a_key_is_named_and_tools_count_as_steps_but_its_own_score_does_not(api):
    steps = [entry("search", kind="tool"), entry("tool:fetch"), entry("tool:REPLY"), entry("FACTS")]
    for_all = [
        {"metadata": {"solved": at < 12}, "scores": [{"name": "solved", "value": at < 12}]}
        | {"providerEntries": [] if at < 12 else steps}
        for at in range(24)
    ]
    api.send(*(visit_of(at, "", **fields) for at, fields in enumerate(for_all)))

    data = api.data("compare", by="metadata.solved", a="true", b="false")

    assert data["summary"] == (
        "Compared with solved=true, solved=false uses fetch more often (100% against 0%) and uses search more often "
        "(100% against 0%)."
    )
    assert [each["name"] for each in data["figures"] if each["name"]] == ["REPLY", "fetch", "search"]


def test_alike_models_do_not_differ(api):
    turns = [prompted(number, roomId=f"room {number}") for number in range(60)]
    for turn in turns[::2]:
        turn["modelCalls"][0]["model"] = "huge"
    api.send(*turns)

    data = api.data("compare", by="model", a="tiny", b="huge")

    assert data["summary"] == "No figure of tiny and huge differs by more than chance could make it."
    assert (data["tooLittle"], data["b"]["turns"], data["b"]["costUsd"], data["changes"]) == (False, 30, None, [])
    assert api.numbers(modelName="huge", limit=2) == [58, 56]


@pytest.mark.parametrize("few", [5_000, 1])
def test_a_rooms_score_counts_once_for_the_side_that_ended_it(api, monkeypatch, few):
    monkeypatch.setattr(outcomes, "FEW", few)
    api.send(
        prompted(0, roomId="room 23", metadata={"release": "1.3"}), *released(12, lambda _: {"scores": THUMB_DOWN})
    )
    for number in range(24):
        api.post(f"rooms/room {number}/scores", {"name": "solved", "value": number < 12})

    found = figures(api.data("compare", **RELEASES))

    solved = found["score", "solved"]
    assert [(solved[side]["value"], solved[side]["count"]) for side in "ab"] == [(1, 12), (0, 12)]
    assert (solved["unit"], solved["differs"], found["score", "feedback"]["b"]["count"]) == ("room", True, 12)


def test_a_large_side_is_counted_from_totals_and_says_what_was_sampled(api, monkeypatch):
    monkeypatch.setattr(sides, "SAMPLED_TURNS", 10)
    monkeypatch.setattr(sides, "MOST_TRIED", 20)
    api.send(*released(change=lambda at: {"status": "failed", "scores": THUMB_DOWN} if at == 7 else {}))

    release, model = api.data("compare", **RELEASES)["b"], api.data("compare", by="model", a="x", b="tiny")["b"]

    assert [release[name] for name in ("turns", "failed", "bad", "costUsd", "exact")] == [30, 1, 1, 0.6, True]
    assert 8 <= release["sampledTurns"] <= 12
    assert (model["turns"], model["bad"], model["exact"]) == (60, 1, False)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"by": "release"}, "by must be model, room or metadata.KEY"),
        ({"b": ""}, "Give b, one of the two values of metadata.release"),
        ({"b": "1.3"}, "b must be another value than a"),
        ({"status": "failed"}, "“status”"),
    ],
)
def test_a_bad_request_names_its_cause(api, query, cause):
    assert cause in error_of(api.get("compare", **RELEASES | query), 400)["message"]


@pytest.mark.parametrize("measure", ["share", "mean", "median", "slow"])
def test_alike_sides_of_clumped_turns_seldom_differ(measure):
    chance = random.Random(1)

    def estimate():
        moods = [chance.lognormvariate(0, 1) for _ in range(20)]
        values = [
            (room, mood * chance.uniform(0.8, 1.2)) for room, mood in enumerate(moods) for _ in range(1 + room % 8)
        ]
        if measure == "share":
            return share_of([room for room, value in values if value > 2], Counter(room for room, _ in values))
        return {"mean": mean_of, "median": median_of, "slow": slow_end_of}[measure](values)

    assert sum(differ(estimate(), estimate(), 0.05) for _ in range(200)) <= 14
