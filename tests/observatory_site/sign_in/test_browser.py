"""Chromium, a real server and a real provider, directly and behind nginx with TLS and a path prefix."""

import socket
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.observatory_site.server.test_deployment import DOCUMENTED, STRIPS_THE_PREFIX, behind_nginx
from tests.support.browser import serious_accessibility_findings, sign_in
from tests.support.turns import prompted

pytestmark = [pytest.mark.release, pytest.mark.once]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        return reserved.getsockname()[1]


@contextmanager
def site(install, provider, tmp_path, location=None):
    """The site is `localhost` and the provider `127.0.0.1`, so that the browser treats them as two sites."""
    port = free_port()
    url = f"https://localhost:{port}/tools/obs" if location else f"http://localhost:{port}"
    client_id, secret = provider.register(url)
    values = {"ISSUER": provider.url, "CLIENT_ID": client_id, "CLIENT_SECRET": secret, "GROUPS": "ferry"}
    install.env |= {f"OBSERVATORY_OIDC_{name}": value for name, value in values.items()}
    if location:
        with behind_nginx(location, install, tmp_path, port):
            yield url
    else:
        install.serve(port=port)
        yield url


def through_provider(page, subject):
    page.get_by_role("button", name="Sign in with 127.0.0.1").click()
    page.get_by_label("Subject").fill(subject)
    page.get_by_role("button", name="Continue").click()


@pytest.mark.parametrize("location", [None, DOCUMENTED, STRIPS_THE_PREFIX], ids=["direct", "as documented", "bare"])
def test_a_team_member_signs_in_reads_and_logs_out(install, provider, page, tmp_path, location):
    install.load([prompted(1)])
    provider.set_user("s1", email="ana@example.org", email_verified=True, groups=["ferry"])
    with site(install, provider, tmp_path, location) as url:
        page.goto(f"{url}/password/?from=here")
        assert serious_accessibility_findings(page) == []
        through_provider(page, "s1")
        expect(page).to_have_url(f"{url}/password/?from=here")
        expect(page.locator(".masthead")).to_contain_text("ana@example.org")
        page.get_by_role("link", name="Agents").click()
        page.get_by_role("link", name="1", exact=True).first.click()
        expect(page.get_by_role("link", name="Question 1?")).to_be_visible()

        page.get_by_role("button", name="Log out").click()
        page.goto(f"{url}/")
        expect(page.get_by_role("heading", name="Log in")).to_be_visible()


def test_a_form_outlives_an_expired_login(install, provider, page, tmp_path):
    install.load([prompted(1)])
    install.run("shell", "-c", "User.objects.create_superuser('kim', 'kim@example.org')")
    provider.set_user("s1", email="kim@example.org", email_verified=True)
    with site(install, provider, tmp_path) as url:
        page.goto(f"{url}/")
        through_provider(page, "s1")
        page.get_by_role("link", name="1", exact=True).first.click()
        page.get_by_role("link", name="Question 1?").click()
        page.context.clear_cookies(name="observatory_session")
        page.get_by_role("button", name="Good").click()
        # The provider still knows this browser, and asks nothing.
        page.get_by_role("button", name="Sign in with").click()
        page.get_by_role("button", name="Send it now").click()

        expect(page.locator("#review")).to_contain_text("rated good")


def test_a_stranger_is_refused_and_passwords_outlast_the_provider(install, provider, browser, tmp_path):
    # The usual page would fail the test for the status of these pages.
    with site(install, provider, tmp_path) as url, browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{url}/")
        through_provider(page, "stranger")
        expect(page.get_by_role("alert")).to_contain_text("not let in here")

        provider.stop()
        page.goto(f"{install.serve().url}/")
        page.get_by_role("button", name="Sign in with").click()
        expect(page.get_by_role("alert")).to_contain_text("The provider cannot be reached")
        sign_in(page)
