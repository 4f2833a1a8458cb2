"""Three make-believe agents, recorded like any other."""

from observatory_app.explain.sources.checking import check_all, is_checking
from observatory_app.models import Agent, Turn
from observatory_app.notice.findings.watching import examine
from observatory_app.record.scores import save_score
from observatory_app.service import ObservatoryService
from observatory_app.text import times
from observatory_site.demo.bakery import bakery_turns
from observatory_site.demo.ferry import ferry_scores, ferry_turns
from observatory_site.demo.ids import DEMO_AGENT_ID, DEMO_CHAT_AGENT_ID, DEMO_TOOL_AGENT_ID
from observatory_site.demo.nursery import nursery_turns

__all__ = ["DEMO_AGENT_ID", "DEMO_CHAT_AGENT_ID", "DEMO_TOOL_AGENT_ID", "install_demo"]


def install_demo() -> None:
    agents = {DEMO_CHAT_AGENT_ID: nursery_turns, DEMO_TOOL_AGENT_ID: bakery_turns, DEMO_AGENT_ID: ferry_turns}
    for agent_id, turns in agents.items():
        if not Turn.objects.filter(agent__uuid=agent_id).exists():
            # Every entry is kept, so that any turn can be looked into.
            agent, _ = Agent.objects.update_or_create(uuid=agent_id, defaults={"is_demo": True, "max_entries": 0})
            ObservatoryService(agent_id).record_turns(list(turns(times.now())))
            for interaction_id, score in ferry_scores() if agent_id == DEMO_AGENT_ID else ():
                save_score(agent_id, interaction_id, score)
            # The others' turns are many, and can wait for the check in the background.
            if agent_id == DEMO_TOOL_AGENT_ID and is_checking():
                check_all(agent, lambda *_: None)
            examine(agent)
