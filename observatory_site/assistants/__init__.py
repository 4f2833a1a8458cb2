"""What coding assistants are told, over MCP or the clipboard. It knows only what the REST API answers.

`observatory mcp` runs without Django's settings, so only `inside.py` and `route.py` may import a model or a view.
"""
