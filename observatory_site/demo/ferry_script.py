"""Scenes at the help desk of a made-up ferry line. Everyone and everything in it is invented."""

from typing import NamedTuple


class Scene(NamedTuple):
    days_ago: float
    user: str
    room: str
    question: str
    thought: str
    reply: str = ""
    topic: str = ""
    status: str = "responded"
    actions: tuple[str, ...] = ("REPLY",)
    # The passenger gives the reply a thumb down, with these words.
    complaint: str = ""


CHARACTER = (
    "# About Juniper\n"
    "Juniper answers passengers' questions for the Harbourlight ferry line.\n"
    "She is brief and kind, and gives times on the 24-hour clock."
)
ACTIONS = (
    "- REPLY: Answer the passenger.",
    "- BOOK_SEAT: Reserve a place on a crossing.",
    "- OPEN_TICKET: Hand the matter to the harbour office.",
    "- IGNORE: Stay out of a conversation between passengers.",
)
KNOWLEDGE = {
    "bikes": "Bicycles travel free on the lower deck.\nCargo bikes and tandems need a 4 euro ticket.",
    "dogs": "Dogs are welcome on a lead, except in the cafe.\nGuide dogs may go anywhere on board.",
    "fares": "An adult return costs 18 euros.\nChildren under twelve pay half.\nA ten-trip card costs 75 euros.",
    "parking": "The quay car park has 120 spaces.\nParking costs 6 euros a day, paid at the gate.",
    "refunds": "A ticket can be refunded until two hours before departure.\nA cancelled crossing is always refunded.",
    "access": "Both boats have a ramp and a lift.\nThe crew helps with boarding if you arrive 20 minutes early.",
    "lost": "Lost property is kept at the harbour office for 30 days.\nThe office opens at 08:00.",
    # This stale page causes the demo's wrong answer.
    "timetable": (
        "From the summer 2023 timetable leaflet:\n"
        "The first ferry to Skerry Island leaves at 06:15.\n"
        "The last ferry to Skerry Island leaves at 22:45.\n"
        "The crossing takes forty minutes."
    ),
}
# This provider has the right answer, but the prompt template never includes it.
NOTICES = "# Service notices\nWinter hours are in force: no sailings after 19:30."
WRONG_QUESTION = "When does the last ferry to Skerry Island leave?"
WRONG_ANSWER = "The last ferry to Skerry Island leaves at 22:45."

_DESK, _DIRECT = "#passengers", "direct"
_BOOKING, _TICKET = ("REPLY", "BOOK_SEAT"), ("REPLY", "OPEN_TICKET")


def _aside(days_ago: int, user: str, words: str, reason: str) -> Scene:
    return Scene(days_ago, user, _DESK, words, reason, status="silent", actions=("IGNORE",))


# fmt: off
SCENES = (
    Scene(6, "Amara", _DESK, "Can I bring my bike on board?", "The bicycle page covers this.", "Yes. Bicycles travel free on the lower deck.", "bikes"),
    Scene(6, "Bruno", _DESK, "What about a tandem?", "Same page, but tandems pay.", "Cargo bikes and tandems need a 4 euro ticket.", "bikes"),
    _aside(6, "Amara", "Bruno you own a tandem??", "Amara is talking to Bruno, not to me."),
    Scene(6, "Mei", _DIRECT, "往返船票多少钱？", "A fare question in Chinese; answer in kind.", "成人往返票是18欧元，十二岁以下儿童半价。", "fares"),
    Scene(5, "Dmitri", _DIRECT, "Is there parking at the quay?", "Give the size and the price.", "Yes, the quay car park has 120 spaces and costs 6 euros a day.", "parking"),
    Scene(5, "Dmitri", _DIRECT, "Great, book me a seat for Saturday morning.", "A clear request. Confirm and book.", "Done. You have a seat on Saturday at 09:30.", actions=_BOOKING),
    Scene(5, "Bruno", _DESK, "Are dogs allowed?", "The rule has one exception worth naming.", "Dogs are welcome on a lead, except in the cafe.", "dogs"),
    Scene(4, "Amara", _DIRECT, "My father uses a wheelchair. Will he manage?", "Reassure her, and mention arriving early.", "He will. Both boats have a ramp and a lift, and the crew helps if you arrive 20 minutes early.", "access"),
    Scene(4, "Amara", _DIRECT, "Then two seats for Sunday, please.", "Book both seats.", "Booked: two seats on Sunday at 11:00.", actions=_BOOKING),
    Scene(4, "Mei", _DESK, "Is the sea rough today?", "", status="failed", actions=()),
    Scene(4, "Mei", _DESK, "Hello? Is the sea rough today?", "The forecast is back. Quote it.", "Sorry for the wait. There is a light westerly wind and the sea is calm."),
    _aside(4, "Dmitri", "good day for photos then", "A remark to the room that needs no answer."),
    Scene(3, "Bruno", _DIRECT, "I left a green scarf on the boat.", "Point him to lost property and tell the office.", "I have told the harbour office. Lost property is kept there for 30 days.", "lost", actions=_TICKET),
    Scene(3, "Amara", _DESK, "Is there a cheaper way if I cross every week?", "The ten-trip card suits her.", "A ten-trip card costs 75 euros.", "fares"),
    Scene(3, "Dmitri", _DIRECT, "Can you list every crossing I have ever booked?", "", status="timeout", actions=()),
    Scene(2, "Mei", _DESK, "Do children pay full price?", "One line from the fares page.", "No, children under twelve pay half.", "fares"),
    Scene(2, "Bruno", _DESK, WRONG_QUESTION, "The timetable in my knowledge gives the time.", WRONG_ANSWER, "timetable"),
    Scene(2, "Amara", _DESK, "Sorry, what was the last boat again?", "I have just said it.", "The last ferry leaves at 22:45. Enjoy the island!"),
    Scene(2, "Dmitri", _DESK, "So I have time for the concert tonight?", "It ends before the time that I gave.", "You should. The last ferry leaves at 22:45, so be at the quay by 22:25."),
    _aside(2, "Bruno", "Perfect, dinner first then. Anyone joining?", "He is inviting the other passengers."),
    Scene(2, "Mei", _DIRECT, "How long is the crossing?", "The timetable has it.", "The crossing takes forty minutes.", "timetable"),
    Scene(1, "Bruno", _DESK, "I got to the quay at ten and the boat was long gone!", "My answer cost him the crossing. Apologise and escalate.", "I am sorry, Bruno. I have asked the harbour office to check the timetable and to call you.", actions=_TICKET),
    Scene(1, "Bruno", _DIRECT, "Do I get my money back?", "The rules do not cover our own mistake, so pass it on.", "A ticket can be refunded until two hours before departure, but this was our mistake, so I have asked the office to refund it.", "refunds", actions=_TICKET),
    Scene(1, "Dmitri", _DIRECT, "Можно взять собаку?", "The dog rule, in Russian.", "Да, на поводке. В кафе с собакой нельзя.", "dogs"),
    _aside(1, "Amara", "poor Bruno 😅", "Sympathy for another passenger."),
    Scene(0, "Mei", _DIRECT, "One seat for tomorrow at noon, please.", "Book it.", "Booked: one seat tomorrow at 12:00.", actions=_BOOKING),
    Scene(0, "Amara", _DESK, "Can I pay for parking by the day?", "Yes, and say where.", "Yes. Parking costs 6 euros a day, paid at the gate.", "parking"),
    Scene(0, "Bruno", _DIRECT, "The refund arrived, thanks.", "Settled. Close warmly.", "I am glad it did. Safe crossing next time."),
)
# fmt: on
