from observatory_site.demo.turns import DEMO_AGENT_ID, install_demo

__all__ = ["DEMO_AGENT_ID", "install_demo"]
