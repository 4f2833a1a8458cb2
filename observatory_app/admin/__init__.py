from observatory_app.admin import agents, audit, entries, keys, turns

__all__ = ["agents", "audit", "entries", "keys", "turns"]
