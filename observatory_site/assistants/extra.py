from importlib.util import find_spec

NO_SDK = 'MCP needs the extra mcp. In Observatory\'s clone and environment, run: pip install ".[mcp]"'


def has_sdk() -> bool:
    return find_spec("mcp") is not None
