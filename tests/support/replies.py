"""Turns whose replies repeat a stale line, first from a provider and then from their history."""

from tests.support.turns import BEN, prompted, turn_id

STALE = "Last sailing to Skerry: 22:45"
CLEO = "bbbbbbbb-0000-0000-0000-000000000003"
SAID = ["The last sailing to Skerry is at 22:45.", "As I said, the last sailing is at 22:45.", "Last sailing: 22:45."]


def replying(number, reply, texts, **fields):
    sent = prompted(number, texts=texts, **{"agentName": "Juniper", "responseText": reply, **fields})
    sent["modelCalls"][0]["response"] = sent["responseText"]
    return sent


def echoes():
    """Ana is told by KNOWLEDGE, Ben by an echo, and Cleo by an echo of that."""
    return [
        replying(1, SAID[0], {"CHARACTER": "You are kind.", "KNOWLEDGE": f"Dogs go free.\n{STALE}"}),
        replying(2, SAID[1], {"RECENT_MESSAGES": f"Juniper: {SAID[0]}"}, entityId=BEN, entityName="Ben"),
        replying(3, SAID[2], {"RECENT_MESSAGES": f"Juniper: {SAID[1]}"}, entityId=CLEO, entityName="=Cleo"),
    ]


def sources(api, number=1, **query):
    return api.data(f"turns/{turn_id(number)}/sources", **query)["sources"]
