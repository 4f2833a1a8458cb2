from observatory_app.admin import agents, audit, keys

__all__ = ["agents", "audit", "keys"]
