"""Behind real nginx, with TLS and a path prefix, configured by OBSERVATORY_PUBLIC_URL alone."""

import http.client
import re
import socket
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.browser import log_in
from tests.support.downloads import bulky_turns, paused_download
from tests.support.processes import PROJECT, require
from tests.support.turns import AGENT, prompted
from tests.support.waiting import wait_for

NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
http {{
    access_log off;
    {temp_paths}
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate {folder}/cert.pem; ssl_certificate_key {folder}/key.pem;
        {location}
    }}
}}
"""
DOCUMENTED = re.search(r"location /tools/obs/ \{.*?\}", (PROJECT / "docs/operations.md").read_text(), re.DOTALL)[0]
STRIPS_THE_PREFIX = "location /tools/obs/ { proxy_pass http://127.0.0.1:8000/; }"
BREAK_THE_STORE = "connection.cursor().execute('ALTER TABLE observatory_app_turnoutputs RENAME TO gone')"


@contextmanager
def behind_nginx(location, install, tmp_path, port=0):
    """Serves the installation, and yields its public address."""
    nginx, openssl = require("nginx", "/usr/sbin/nginx"), require("openssl")
    with socket.create_server(("127.0.0.1", port)) as reserved:
        port = reserved.getsockname()[1]
    url = f"https://localhost:{port}/tools/obs"
    server = install.serve(OBSERVATORY_PUBLIC_URL=f"{url}/")
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
    subprocess.run([openssl, *certificate.split()], cwd=tmp_path, check=True, capture_output=True)
    temp_paths = " ".join(
        f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    location = location.replace("http://127.0.0.1:8000", server.url)
    (tmp_path / "nginx.conf").write_text(
        NGINX.format(folder=tmp_path, port=port, location=location, temp_paths=temp_paths)
    )
    with subprocess.Popen([nginx, "-c", tmp_path / "nginx.conf", "-e", "stderr"]) as proxy:
        try:
            wait_for((tmp_path / "nginx.pid").exists, 10)
            yield url
        finally:
            proxy.terminate()


@pytest.fixture(params=[DOCUMENTED, STRIPS_THE_PREFIX], ids=["as documented", "bare"])
def public_url(request, install, tmp_path):
    install.load([prompted(number) for number in range(60)])
    with behind_nginx(request.param, install, tmp_path) as url:
        yield url


@pytest.mark.slow
def test_an_export_that_fails_halfway_does_not_look_complete(install, tmp_path):
    # An export reads a hundred turns at a time, so the last one needs the store again.
    install.load(bulky_turns(101))

    with behind_nginx(DOCUMENTED, install, tmp_path) as url, paused_download(url, install.key) as download:
        install.run("shell", "-c", f"from django.db import connection; {BREAK_THE_STORE}")
        with pytest.raises(http.client.IncompleteRead) as failure:
            download.read()

    assert download.status == 200 and 0 < failure.value.partial.count(b"\n") <= 100


def test_login_forms_static_files_admin_and_paging_work(public_url, page):
    log_in(page, public_url)
    assert page.locator(".masthead").evaluate("bar => getComputedStyle(bar).display") == "flex"
    cookies = {(each["secure"], each["path"]) for each in page.context.cookies() if each["name"] != "observatory_zone"}
    assert cookies == {(True, "/tools/obs/")}

    page.get_by_role("link", name="60", exact=True).click()
    page.get_by_role("link", name="Older").click()
    page.get_by_role("link", name="Question 3?").click()
    page.get_by_role("button", name="Good").click()
    expect(page.locator("#review")).to_contain_text("rated good")
    page.goto(f"{public_url}/admin/observatory_app/turn")
    page.locator(".paginator").get_by_text("2", exact=True).click()
    expect(page).to_have_url(f"{public_url}/admin/observatory_app/turn/?p=2")
    assert page.request.get(f"{public_url}/api/agents/{AGENT}/turns/").json()["data"]["count"] == 50
    page.goto(f"{public_url}/api/docs")
    expect(page.locator("#operations-turns-recordTurns")).to_be_visible()
    page.get_by_role("button", name="Log out").click()
    expect(page).to_have_url(f"{public_url}/login/")


def test_a_wrong_host_or_origin_names_the_setting(db, client):
    client.handler.enforce_csrf_checks = True
    answers = [
        client.get("/", headers={"Host": "obs.example.org"}),
        client.get("/api/docs", headers={"Host": "obs.example.org"}),
        client.post("/login/", headers={"Origin": "https://obs.example.org"}),
    ]

    assert [answer.status_code for answer in answers] == [400, 400, 403]
    assert all("OBSERVATORY_PUBLIC_URL" in answer.text for answer in answers)


def test_the_deployment_check_is_clean(install):
    done = install.run("check", "--deploy", "--fail-level", "WARNING", OBSERVATORY_PUBLIC_URL="https://example.org/obs")

    assert "no issues" in done.stdout
