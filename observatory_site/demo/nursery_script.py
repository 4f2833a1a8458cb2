"""Chats with the shop assistant of a made-up plant nursery. Everyone and everything in them is invented."""

from typing import Any, NamedTuple


class ToolUse(NamedTuple):
    name: str
    arguments: dict[str, Any]
    result: Any


class Exchange(NamedTuple):
    question: str
    reply: str
    guides: tuple[str, ...] = ()
    tools: tuple[ToolUse, ...] = ()


class Chat(NamedTuple):
    days_ago: int
    user: str
    release: str
    exchanges: tuple[Exchange, ...]


POLICY = """You are Fern, the shop assistant of Mossbank Nursery.

# How to answer
Keep to three sentences, and give prices in euros.
Look an order up before you say anything about it.
Give care advice only from the guides below.

# Shop rules
Delivery costs 6.50 euros, and is free for orders of 60 euros or more.
A plant that arrives damaged is replaced if we hear within 7 days.
Plants are not sent on Fridays, so that none spends a weekend in a depot."""

TOOLS = {
    "lookup_order": ("Gives the items, state and delivery date of an order.", "order_id"),
    "check_stock": ("Gives the sizes, prices and stock of a plant.", "plant"),
    "send_replacement": ("Sends an order's damaged items again, free of charge.", "order_id"),
}

GUIDES = {
    "monstera-water": "Water a monstera when the top 5 cm of soil is dry. Yellow lower leaves mean too much water.",
    "monstera-light": "A monstera wants bright light without direct sun. Its leaves split only in good light.",
    "pets": "Calatheas and parlour palms are safe for cats and dogs. Monsteras and lilies are poisonous to both.",
    "lemon-winter": "Keep a lemon tree between 5 and 12 °C in winter. Feed it only from March to October.",
    "olive-frost": "An olive tree in a pot survives frost down to -5 °C. Below that, wrap the pot in fleece.",
}


def _order(number: str, state: str, delivery: str, *items: tuple[str, float]) -> ToolUse:
    listed = [{"plant": plant, "price": price} for plant, price in items]
    result = {"order_id": number, "state": state, "delivery": delivery, "items": listed}
    return ToolUse("lookup_order", {"order_id": number}, result)


def _stock(plant: str, *sizes: tuple[str, float, int]) -> ToolUse:
    result = [{"plant": plant, "size": size, "price": price, "in_stock": count} for size, price, count in sizes]
    return ToolUse("check_stock", {"plant": plant}, result)


CHATS = (
    Chat(6, "Odile", "2.3", (
        Exchange(
            "The lower leaves of my monstera are turning yellow. What am I doing wrong?",
            "Yellow lower leaves mean too much water. Water your monstera only when the top 5 cm of soil is dry.",
            guides=("monstera-water", "monstera-light"),
        ),
        Exchange(
            "Thanks. Is it a danger to my cat?",
            "Yes, monsteras are poisonous to cats and dogs. Calatheas and parlour palms are safe for both.",
            guides=("pets",),
        ),
        Exchange(
            "Then I'd like a calathea. What do you have?",
            "We have a 30 cm calathea for 14.90 euros, with 12 in stock. The 60 cm one is sold out. "
            "Delivery costs 6.50 euros.",
            tools=(_stock("Calathea", ("30 cm", 14.9, 12), ("60 cm", 32.0, 0)),),
        ),
    )),
    Chat(4, "Bastian", "2.3", (
        Exchange(
            "Where is order M-20417?",
            "Order M-20417 has been shipped, and your lemon tree should arrive on Thursday.",
            tools=(_order("M-20417", "shipped", "Thursday", ("Lemon tree", 49.0)),),
        ),
        Exchange(
            "Can it stay outside over the winter?",
            "Only if it stays mild: keep a lemon tree between 5 and 12 °C in winter. Feed it from March to October.",
            guides=("lemon-winter", "olive-frost"),
        ),
    )),
    Chat(2, "Yuna", "2.4", (
        Exchange(
            "My olive tree came yesterday with a snapped trunk. The order is M-20533.",
            "I'm sorry about your olive tree. I could not send a replacement just now, so please ask me again shortly.",
            tools=(
                _order("M-20533", "delivered", "yesterday", ("Olive tree", 68.0), ("Terracotta pot", 19.5)),
                ToolUse("send_replacement", {"order_id": "M-20533"}, "Error: the warehouse did not answer in 5 s"),
            ),
        ),
        Exchange(
            "Please try again.",
            "A new olive tree is on its way as order M-20561, free of charge. It should arrive on Tuesday.",
            tools=(ToolUse("send_replacement", {"order_id": "M-20533"}, {"order_id": "M-20561", "delivery": "Tuesday"}),),
        ),
        Exchange(
            "What was the new number again?",
            "Your replacement is order M-20561.",
        ),
    )),
    Chat(0, "Caspar", "2.4", (
        Exchange(
            "Do you have parlour palms? I need five for an office.",
            "Yes, the 45 cm parlour palm costs 17.50 euros, and 23 are in stock. Delivery is free for an order that size.",
            tools=(_stock("Parlour palm", ("45 cm", 17.5, 23), ("110 cm", 54.0, 2)),),
        ),
        Exchange(
            "Is there a discount for businesses?",
            "Businesses get 15% off with the code OFFICE15.",
        ),
    )),
)  # fmt: skip
