from pydantic_ai import Agent

agent = Agent("openai-chat:quotes", instructions="You answer for a pottery.")


@agent.tool_plain
def lookup(order_id: str) -> str:
    return f"Parcel {order_id} left the Bristol depot on Tuesday."


print(agent.run_sync("Where is my teapot?", conversation_id="counter", metadata={"user_id": "ana"}).output)
