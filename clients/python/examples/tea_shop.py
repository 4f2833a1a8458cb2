"""A small agent that records its turns. Set OBSERVATORY_URL and OBSERVATORY_API_KEY, and run this file."""

from observatory_client import Observatory

observatory = Observatory("Tea shop")
TINS = {"oolong": 3, "sencha": 0}


@observatory.provider
def character() -> str:
    return "You keep a small tea shop, and answer in one sentence."


@observatory.provider
def stock() -> dict[str, object]:
    lines = [f"{tea}: {tins} tins in stock" for tea, tins in TINS.items()]
    return {"text": "\n".join(["# Stock", *lines]), "values": TINS}


def ask_model(prompt: str) -> str:
    """Stands in for a real model, so that the example needs no account."""
    *context, question = prompt.splitlines()
    facts = [line for line in context if line.partition(":")[0] in TINS and line.partition(":")[0] in question]
    return f"Let me see… {facts[0]}." if facts else "I do not sell that."


def answer(user: str, question: str) -> str:
    with observatory.turn(question, entity_id=user, room_id="counter") as turn:
        prompt = f"{character()}\n\n{stock()['text']}\n\n{user}: {question}"
        with turn.model_call(prompt, model="stand-in", purpose="reply") as call:
            call.response = reply = ask_model(prompt)
        turn.reply(reply)
    return reply


if __name__ == "__main__":
    for question in ("Any oolong?", "And sencha?"):
        print(question, answer("Priya", question))
    print(f"\n{len(observatory.timeline('Priya'))} turns are on Priya's timeline.")
    print(observatory.report("Priya", "counter"))
