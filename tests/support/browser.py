"""Real Chromium. A test fails if its page logs an error or loads anything from another host."""

from urllib.parse import urlsplit

import pytest

from tests.support.processes import PASSWORD, require

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


# Not for the whole session: while Playwright runs, its event loop makes Django refuse database access.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = require("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser, request):
    options = {
        "viewport": {"width": 1280, "height": 900},
        "ignore_https_errors": True,
        **getattr(request, "param", {}),
    }
    context = browser.new_context(**options)
    page, problems = context.new_page(), []
    page.set_default_timeout(20_000)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on(
        "request",
        lambda sent: urlsplit(sent.url).hostname in ("127.0.0.1", "localhost", None) or problems.append(sent.url),
    )
    yield page
    context.close()
    assert problems == []


def log_in(page, url, username="admin"):
    page.goto(f"{url}/")
    sign_in(page, username)


def sign_in(page, username="admin"):
    """Fills in the login page that is open."""
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    page.get_by_role("button", name="Log out").wait_for()


def serious_accessibility_findings(page):
    from axe_playwright_python.sync_playwright import Axe

    violations = Axe().run(page).response["violations"]
    return [(v["id"], v["nodes"][0]["html"][:200]) for v in violations if v["impact"] in ("serious", "critical")]
