from uuid import NAMESPACE_URL, UUID, uuid5


def demo_id(name: str) -> UUID:
    return uuid5(NAMESPACE_URL, f"observatory-demo:{name}")


DEMO_AGENT_ID = demo_id("agent")
DEMO_CHAT_AGENT_ID = demo_id("chat agent")
DEMO_TOOL_AGENT_ID = demo_id("tool agent")
