"""The official client, against a real server and the real command."""

import html
import json
import re
import subprocess
import sys
import tomllib

import anyio
import pytest

from observatory_site.assistants import command
from tests.support.browser import log_in
from tests.support.deeds import ORDER, steered
from tests.support.processes import COMMAND
from tests.support.turns import AGENT, turn_id


def test_the_settings_on_the_page_can_be_parsed(admin_client):
    found = re.findall(r'id="mcp-([\w-]+)"[^>]*>(.*?)</pre>', admin_client.get("/connect/").text, re.DOTALL)
    shown = {name: html.unescape(text) for name, text in found}
    url, headers = "http://testserver/api/mcp", {"Authorization": "Bearer your-key"}

    assert tomllib.loads(shown["codex"])["mcp_servers"]["observatory"] == {"url": url, "http_headers": headers}
    assert json.loads(shown["cursor"])["mcpServers"]["observatory"] == {"url": url, "headers": headers}
    assert json.loads(shown["vs-code"])["servers"]["observatory"] == {"type": "http", "url": url, "headers": headers}
    assert json.loads(shown["command"])["mcpServers"]["observatory"]["env"]["OBSERVATORY_URL"] == "http://testserver"


@pytest.mark.parametrize(
    ("has_sdk", "url", "key", "cause"),
    [(False, "", "", "the extra mcp"), (True, "host:1", "k", "OBSERVATORY_URL"), (True, "http://h", "", "API_KEY")],
)
def test_the_command_says_in_one_line_what_it_lacks(monkeypatch, has_sdk, url, key, cause):
    monkeypatch.setattr(command, "has_sdk", lambda: has_sdk)
    monkeypatch.setenv("OBSERVATORY_URL", url)
    monkeypatch.setenv("OBSERVATORY_API_KEY", key)

    with pytest.raises(SystemExit, match=rf"^observatory: .*{cause}.*\Z"):
        command.run([])


@pytest.mark.release
def test_nothing_but_the_server_needs_the_sdk():
    code = "import sys, django; sys.modules['mcp'] = None; django.setup(); import observatory_site.urls"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


@pytest.mark.release
@pytest.mark.once
@pytest.mark.parametrize("prefix", ["", "/behind/proxy"])
def test_the_official_client_gets_the_same_answer_both_ways(install, tmp_path, prefix):
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.streamable_http import streamable_http_client

    install.load([steered()])
    server = install.serve(**({"OBSERVATORY_PUBLIC_URL": f"https://team.example{prefix}"} if prefix else {}))
    url, unused = server.url + prefix, tmp_path / "unused"
    env = {"OBSERVATORY_URL": url, "OBSERVATORY_API_KEY": server.key, "OBSERVATORY_DATA_DIR": str(unused)}
    program, *arguments = map(str, COMMAND)
    stdio = StdioServerParameters(command=program, args=[*arguments, "mcp"], env=install.env | env)

    async def explained(client):
        assert len((await client.list_tools()).tools) == 9
        return (await client.call_tool("explain_turn", {"turn": turn_id(1)})).content[0].text

    async def ask():
        answers = []
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {server.key}"}, trust_env=False) as http:
            for mode in ("auto", "legacy"):
                async with Client(streamable_http_client(f"{url}/api/mcp", http_client=http), mode=mode) as client:
                    answers.append(await explained(client))
        async with Client(stdio) as client:
            answers.append(await explained(client))
            server.stop()
            away = await client.call_tool("list_agents")
        assert away.is_error and "did not answer" in away.content[0].text
        return answers

    modern, legacy, started = anyio.run(ask)

    public = f"https://team.example{prefix}" if prefix else url
    assert modern == legacy == started.replace(url, public)
    assert ORDER in modern and f"{public}/agents/{AGENT}/turns/{turn_id(1)}/" in modern
    assert not unused.exists() and "Traceback" not in server.log


@pytest.mark.release
def test_the_button_copies_the_text(install, page):
    install.load([steered()])
    server = install.serve()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    log_in(page, server.url)
    address = f"{server.url}/agents/{AGENT}/turns/{turn_id(1)}/"
    page.goto(address)

    page.get_by_text("Copy for an assistant").click()
    page.get_by_text("Copied for an assistant").wait_for()

    assert page.evaluate("navigator.clipboard.readText()") == page.request.get(f"{address}assistant.txt").text()
