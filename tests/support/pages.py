from tests.support.turns import AGENT, ANA, LOBBY, turn_id


def every_page(*, agent=AGENT, turn=None, user=ANA, room=LOBBY, provider="KNOWLEDGE"):
    turn = turn or turn_id(2)
    of_turn = [f"turns/{turn}/{path}" for path in ("", "diff/", "entries/0/")]
    lists = [
        "",
        "turns/",
        "turns/?context=e",
        "providers/",
        "compare/",
        "cost/",
        "findings/",
        "findings/patterns/",
        "replays/",
        "enhanced/",
        "users/",
        "rooms/",
    ]
    details = [f"provider/?name={provider}", f"users/{user}/", f"rooms/{room}/"]
    admin = [
        "observatory_app/providerentry",
        "observatory_app/turn",
        "observatory_app/agent",
        "timeline_app/timelineentry",
    ]
    return [
        *("/", "/connect/"),
        *(f"/agents/{agent}/{path}" for path in (*lists, *of_turn, *details)),
        *(f"/admin/{path}/" for path in admin),
    ]
