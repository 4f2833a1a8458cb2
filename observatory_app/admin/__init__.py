from observatory_app.admin import agents, audit, entries, keys, prices, turns

__all__ = ["agents", "audit", "entries", "keys", "prices", "turns"]
