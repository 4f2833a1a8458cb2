"""A fortnight of everyday questions around the script, in which three things go wrong.

The terms of carriage are added to the prompt, a stale timetable misleads passengers, and the forecast stops answering.
"""

import random
from collections.abc import Iterator

from observatory_site.demo.ferry_script import SCENES, Scene

DAYS = 14
TERMS_ADDED_DAYS_AGO, FORECAST_LOST_DAYS_AGO = 5.5, 0.9
TERMS = "\n".join(
    [
        "# Terms of carriage",
        "The carrier is not liable for delay caused by fog, ice, strikes or orders of the port authority.",
        "Luggage remains the responsibility of its owner from embarkation until disembarkation.",
        "Claims must be lodged in writing within the statutory period, together with the original receipt.",
        "The master may refuse passage to anyone who endangers the vessel, its crew or other persons.",
        "Hazardous goods, including fuel canisters and fireworks, require written consent in advance.",
        "Vehicles are conveyed at their keeper's risk, and must be secured with the handbrake applied.",
        "Nothing in these terms limits any right that consumer law declares to be inalienable.",
        "Personal data is processed under the carrier's privacy statement, as amended from time to time.",
        "Disputes fall under the jurisdiction of the court at the carrier's registered seat.",
        "Should one clause prove void, the remaining clauses continue in full force and effect.",
    ]
)
_PASSENGERS = ("Ingrid", "Tariq", "Sofia", "Kenji", "Olu", "Priya", "Mateo", "Freya", "Yusuf", "Noor", "Lars", "Chloe")
# Each asks once, so that no earlier answer in their history distracts a small model that replays the turn.
_VISITORS = (
    "Aiko",
    "Bao",
    "Carmen",
    "Dara",
    "Emeka",
    "Farid",
    "Greta",
    "Hugo",
    "Imani",
    "Jonas",
    "Kaia",
    "Luca",
    "Mira",
)
_TURNS_A_DAY = 20
_LATE_BOATS = (
    ("What time is the last ferry tonight?", "You can sail as late as 22:45."),
    ("What time is the final sailing tonight?", "Tonight's last ferry is at 22:45."),
)


def crowd_scenes() -> Iterator[Scene]:
    chance = random.Random(11)
    everyday = [
        each for each in SCENES if each.topic not in ("", "timetable", "refunds") and each.actions == ("REPLY",)
    ]
    for number in reversed(range(DAYS * _TURNS_A_DAY)):
        days_ago = (number + chance.random()) / _TURNS_A_DAY
        scene = chance.choice(everyday)._replace(days_ago=days_ago, user=chance.choice(_PASSENGERS), room="direct")
        if number % 16 == 5 and days_ago < 10:
            question, reply = chance.choice(_LATE_BOATS)
            scene = scene._replace(question=question, thought="The timetable says.", reply=reply, topic="timetable")
            yield scene._replace(user=_VISITORS[number // 16], complaint="There was no boat." * (number % 80 != 5))
        else:
            yield scene._replace(complaint="Not what I asked." if number % 97 == 50 else "")
