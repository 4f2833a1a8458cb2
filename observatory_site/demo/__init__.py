"""Two make-believe agents, recorded like any other."""

from observatory_app import times
from observatory_app.models import Agent, Turn
from observatory_app.service import ObservatoryService
from observatory_app.sources.shares import SAMPLE_SIZE, Scope, trace_sample
from observatory_site.demo.ferry import ferry_turns
from observatory_site.demo.ids import DEMO_AGENT_ID, DEMO_CHAT_AGENT_ID
from observatory_site.demo.nursery import nursery_turns

__all__ = ["DEMO_AGENT_ID", "DEMO_CHAT_AGENT_ID", "install_demo"]


def install_demo() -> None:
    for agent_id, turns in ((DEMO_CHAT_AGENT_ID, nursery_turns), (DEMO_AGENT_ID, ferry_turns)):
        if not Turn.objects.filter(agent__uuid=agent_id).exists():
            ObservatoryService(agent_id).record_turns(list(turns(times.now())))
            Agent.objects.filter(uuid=agent_id).update(is_demo=True)
            trace_sample(Agent.known_as(agent_id), Scope(), SAMPLE_SIZE, lambda *_: None)
