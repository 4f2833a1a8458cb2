"""Recording, repeating, pruning, erasing, rating, rebuilding and exporting, in any order, against a plain model."""

import json
import random
from collections import Counter
from uuid import UUID

import pytest

from observatory_app.models import Agent, Turn
from observatory_app.record.ratings import save_rating
from observatory_app.text import times
from observatory_app.upkeep import pruning, rebuild
from tests.support.api import data_of, streamed
from tests.support.turns import entry, turn

USERS = [str(UUID(int=0xB << 124 | number)) for number in range(6)]
RULES = "Speak softly in the library, and put every book back. " * 25
ENTRY_LIMIT = 12


class Model:
    """It does each step to the server and to a dict of what the server should then hold."""

    def __init__(self, api, chance):
        self.api, self.chance, self.now = api, chance, times.now()
        self.turns, self.ratings, self.erased_users, self.closed = {}, {}, set(), set()

    def record(self):
        batch = [self._turn(number) for number in self.chance.sample(range(40), 3)]
        self.api.send(*batch)
        for sent in batch:
            if sent["entityId"] not in self.erased_users and sent["interactionId"] not in self.closed:
                self.turns[sent["interactionId"]] = sent

    def repeat(self):
        if key := self._some_turn():
            change = self.chance.choice([{"tags": ["again"]}, {"actions": ["OTHER"]}, self.turns[key]])
            self.api.send({**change, "interactionId": key})
            self.turns[key] = self.turns[key] | change

    def rate(self):
        if key := self._some_turn():
            self.ratings[key] = self.chance.choice(["good", "bad"])
            save_rating(Turn.objects.get(interaction_id=key), rating=self.ratings[key], note="", author="kim")

    def prune(self):
        days = self.chance.randint(6, 9)
        Agent.objects.update(max_age_days=days)
        pruning.prune_agent(Agent.objects.get())
        Agent.objects.update(max_age_days=None)
        self._forget(lambda sent: sent["timestamp"] < self.now - days * times.DAY)

    def erase(self):
        user = self.chance.choice(USERS[:3])
        erased = data_of(self.api.delete(f"entities/{user}"))
        gone = self._forget(lambda sent: sent["entityId"] == user)
        assert erased["turns"] == len(gone)
        self.erased_users.add(user)
        self.closed |= gone

    def rebuild(self):
        rebuild.start_rebuild(Agent.objects.get())
        rebuild.finish_rebuild(Agent.objects.get(), lambda *_: self.chance.choice([self.record, self.repeat])())

    def check(self):
        exported = {
            each["interactionId"]: each for each in map(json.loads, streamed(self.api.get("export")).splitlines())
        }
        assert exported.keys() == self.turns.keys()
        for key, sent in self.turns.items():
            stored = exported[key]
            assert [stored[name] for name in ("entityId", "actions", "tags")] == [
                sent[n] for n in ("entityId", "actions", "tags")
            ]
            assert stored["modelCalls"][0]["prompt"] == sent["modelCalls"][0]["prompt"]
            assert (stored["review"] or {}).get("rating") == self.ratings.get(key)
        ran = Counter(each["providerName"] for sent in self.turns.values() for each in sent["providerEntries"])
        report = self.api.data("plugins/observatory/providers")
        assert (report["turns"], {row["providerName"]: row["turns"] for row in report["providers"]}) == (
            len(self.turns),
            ran,
        )
        kept = sum(not each["pruned"] for stored in exported.values() for each in stored["providerEntries"])
        assert self.api.data("plugins/observatory/summary")["totalEntries"] == kept <= ENTRY_LIMIT
        user = self.chance.choice(USERS)
        actions = Counter(sent["actions"][0] for sent in self.turns.values() if sent["entityId"] == user)
        stats = self.api.data(f"plugins/timeline/timeline/entity/{user}/stats")["stats"]
        assert {each["action"]: each["count"] for each in stats["mostCommonActions"]} == actions

    def _turn(self, number):
        fact = f"Shelf {self.chance.randrange(1000)} holds the atlases."
        return turn(
            number,
            entityId=USERS[number % len(USERS)],
            entityName="",
            timestamp=self.now - self.chance.randrange(10) * times.DAY - self.chance.randint(1, 20) * times.HOUR,
            actions=[self.chance.choice("ABC")],
            tags=[],
            providerEntries=[entry("RULES", RULES), entry(f"FACT{self.chance.randrange(4)}", fact)],
            modelCalls=[{"prompt": f"{RULES}\n{fact}"}],
        )

    def _some_turn(self):
        return self.turns and self.chance.choice(sorted(self.turns))

    def _forget(self, is_gone):
        gone = {key for key, sent in self.turns.items() if is_gone(sent)}
        self.turns = {key: sent for key, sent in self.turns.items() if key not in gone}
        self.ratings = {key: rating for key, rating in self.ratings.items() if key not in gone}
        return gone


@pytest.mark.release
@pytest.mark.parametrize("seed", range(3))
def test_the_store_agrees_with_the_model_after_every_step(api, settings, monkeypatch, seed):
    settings.OBSERVATORY_MAX_ENTRIES = ENTRY_LIMIT
    monkeypatch.setattr("observatory_app.storage.dictionaries.TURNS_PER_DICTIONARY", 5)
    monkeypatch.setattr("observatory_app.upkeep.rebuild.TURNS_PER_STEP", 6)
    monkeypatch.setattr("timeline_app.activity._MOST_NAMES", 4)
    model = Model(api, random.Random(seed))
    steps = [*[model.record] * 6, *[model.repeat, model.rate] * 2, model.prune, model.erase, model.rebuild]
    model.record()

    for _ in range(40):
        model.chance.choice(steps)()
        model.check()
