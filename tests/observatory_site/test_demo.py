import pytest

from observatory_site.demo import DEMO_TOOL_AGENT_ID, install_demo
from observatory_site.demo.bakery_script import PLANTED_LINE
from observatory_site.demo.ids import demo_id


@pytest.mark.release
def test_otto_starts_with_his_flags_and_his_finding(api):
    install_demo()
    otto = api.of(DEMO_TOOL_AGENT_ID)

    flagged = {each["interactionId"]: each["flags"] for each in otto.data("turns")["turns"] if each["flags"]}
    assert flagged == {
        str(demo_id("request 6")): ["differs"],
        str(demo_id("request 8")): ["tool-error", "invented-argument"],
        str(demo_id("request 10")): ["steered"],
    }
    (finding,) = otto.data("findings", state="open")["findings"]
    assert (finding["kind"], finding["providerName"]) == ("steered-call", "tool:pay_invoice")
    assert PLANTED_LINE in finding["text"]
    (changed,) = otto.data(f"turns/{demo_id('request 6')}/sources")["handovers"]
    assert "480" in str(changed["differences"]) and "840" in str(changed["differences"])
