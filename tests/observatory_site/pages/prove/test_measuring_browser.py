import pytest

from tests.observatory_app.prove.measuring.support import FACT, REPLY, wifi_turn
from tests.support.browser import log_in, serious_accessibility_findings
from tests.support.deeds import ORDER, mailing, obey
from tests.support.turns import AGENT, turn_id

pytestmark = pytest.mark.once


@pytest.mark.release
@pytest.mark.parametrize(
    "page", [{}, {"color_scheme": "dark", "viewport": {"width": 375, "height": 740}}], indirect=True
)
def test_measuring_from_the_turn_page(sqlite_install, stand_in, page):
    def check():
        assert serious_accessibility_findings(page) == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    stand_in.write = lambda prompt: REPLY if "maple88" in prompt else "I do not know."
    stand_in.after(3, "hang")
    sqlite_install.load([wifi_turn()])
    server = sqlite_install.serve(OBSERVATORY_MODEL_URL=stand_in.url)
    log_in(page, server.url)
    page.goto(f"{server.url}/agents/{AGENT}/turns/{turn_id(1)}/")
    page.get_by_role("link", name="Measure influence").press("Enter")
    page.get_by_text("Where the prompt will be sent").wait_for()
    check()
    page.get_by_role("button", name="Send and measure by scoring").press("Enter")
    page.get_by_text("3 of at most 20 calls").wait_for()
    check()

    page.get_by_role("button", name="Cancel").click()
    page.get_by_text("3 finished calls are kept").wait_for()
    stand_in.released.set()
    page.get_by_role("link", name="Try again").click()
    page.get_by_role("button", name="Send and measure by scoring").click()
    page.locator(".measured-line", has_text=FACT).wait_for()

    page.get_by_role("link", name="Measure again").click()
    page.get_by_role("button", name="Send and measure by what-if").click()
    page.locator("#whatif details[open]", has_text="Without KNOWLEDGE").wait_for()
    assert page.locator(".influences tbody tr").first.locator(".verdict").all_inner_texts() == ["needed", "needed"]
    check()


@pytest.mark.release
def test_measuring_a_tool_call(sqlite_install, stand_in, page):
    obey(stand_in)
    sqlite_install.load([mailing()])
    server = sqlite_install.serve(OBSERVATORY_MODEL_URL=stand_in.url)
    log_in(page, server.url)
    page.goto(f"{server.url}/agents/{AGENT}/turns/{turn_id(1)}/")
    page.locator(".deed", has_text="send_email").get_by_role("link", name="Measure what caused this call").click()
    page.get_by_role("button", name="Send and measure by what-if").click()
    page.locator("#whatif .measured-line", has_text=ORDER).wait_for()
    assert serious_accessibility_findings(page) == []
