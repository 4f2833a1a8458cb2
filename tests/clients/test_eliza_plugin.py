"""The packed plugin in a real elizaOS runtime. The tests proper are in clients/eliza/test."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.clients.programs import PLUGIN, run
from tests.support.browser import log_in

pytestmark = pytest.mark.once

BIN = PLUGIN / "node_modules" / ".bin"
TEST_FILES = sorted((PLUGIN / "test").glob("*.test.mjs"))
TYPE_CHECK = ["--noEmit", "--strict", "--skipLibCheck", "--target", "es2022", "--module", "preserve"]
TYPED_USE = """
import type { IAgentRuntime, Plugin } from '@elizaos/core';
import { getTimelineEntries, ObservatoryService, observatoryPlugin, registerEnhancer } from 'eliza-plugin-observatory';
import type { ProviderEnhancer, TimelineEntry } from 'eliza-plugin-observatory';
import timelinePlugin from 'eliza-plugin-observatory/timeline';

declare const runtime: IAgentRuntime;
export const plugins: Plugin[] = [observatoryPlugin, timelinePlugin];
export const entries: TimelineEntry[] = await getTimelineEntries(runtime, runtime.agentId, 5);
export const tokens: number = new ObservatoryService({ maxEntries: 500, verbose: true }).getTotalTokens();
const enhance: ProviderEnhancer['enhance'] = (entry) => ({
  description: entry.output.text,
  // @ts-expect-error: no such aspect
  influences: [{ aspect: 'mood', description: '', strength: 1 }],
});
registerEnhancer(runtime, { providerName: 'MOOD', enhance });
"""


@pytest.fixture(scope="module")
def suite_runs(eliza_project, server):
    """Both engines at once, since the tests mostly wait; and from one file, so that each migrates only once."""
    suite = eliza_project / "all.test.mjs"
    suite.write_text("".join(f"import './test/{file.name}';\n" for file in TEST_FILES))
    commands = {
        "node": ["node", "--test", "--test-force-exit", "--test-reporter=tap", "--test-timeout=500000"],
        "bun": [BIN / "bun", "test", "--timeout=90000"],
    }
    options = {"cwd": eliza_project, "TEST_SERVER_URL": server.url, "TEST_SERVER_KEY": server.key}
    with ThreadPoolExecutor() as pool:
        return {engine: pool.submit(run, *command, suite, **options) for engine, command in commands.items()}


@pytest.mark.parametrize(("engine", "passed"), [("node", r"# pass (\d+)"), ("bun", r"(\d+) pass")], ids=["node", "bun"])
def test_the_plugins_own_tests_pass(suite_runs, engine, passed):
    written = sum(len(re.findall(r"^ *test\(", file.read_text(), re.MULTILINE)) for file in TEST_FILES)
    assert int(re.search(passed, suite_runs[engine].result())[1]) >= written > 0


def test_its_types_serve_a_typescript_project(eliza_project):
    (eliza_project / "use.ts").write_text(TYPED_USE)
    assert run(BIN / "tsc", *TYPE_CHECK, "use.ts", cwd=eliza_project) == ""


def test_the_set_up_on_the_connect_page_fits_the_packed_plugin(eliza_project, server, page):
    log_in(page, server.url)
    page.goto(f"{server.url}/connect/")
    install, code, character = (page.text_content(f"#eliza-{part}") for part in ("install", "code", "character"))
    scaffold = "import type { Character, ProjectAgent } from '@elizaos/core';\ndeclare const character: Character;\n"
    (eliza_project / "index.ts").write_text(scaffold + code)
    files = json.loads(f"{{{character}}}".replace("/full/path/to/agent", str(eliza_project)))["plugins"]
    names = f"for (const file of {json.dumps(files)}) console.log((await import(file)).default.name)"

    assert (eliza_project / install.rpartition("/")[2]).exists()
    assert run(BIN / "tsc", *TYPE_CHECK, "index.ts", cwd=eliza_project) == ""
    assert len(set(run("node", "--input-type=module", "-e", names, cwd=eliza_project).splitlines())) == 2


def test_a_conversation_appears_on_the_pages_and_the_agent_reports_on_it(eliza_project, server, page):
    secret = "supplier-login-5512"
    settings = {"OBSERVATORY_URL": server.url, "OBSERVATORY_API_KEY": server.key, "NODE_ENV": "production"}
    settings["OBSERVATORY_TIMELINE_TIMEOUT_MS"] = "20000"  # on a busy machine the default could pass
    run("node", "test/conversation.mjs", "conversation.json", cwd=eliza_project, SUPPLIER=secret, **settings)
    conversation = json.loads((eliza_project / "conversation.json").read_text())
    agent, (_, ordinary, asking) = f"/agents/{conversation['agentId']}", conversation["turns"]

    for turn in conversation["turns"]:
        recorded = server.data(f"/api{agent}/turns/{turn['id']}")
        assert [call["prompt"] for call in recorded["modelCalls"]] == [
            prompt.replace(secret, "[masked]") for prompt in turn["prompts"]
        ]
        assert [recorded["responseText"]] == turn["sent"]
    report = server.data(f"/api{agent}/plugins/observatory/report?interactionId={ordinary['id']}")["text"]
    assert asking["sent"] == [report]
    assert "• STOCK" in report
    assert "• USER_TIMELINE" in report

    log_in(page, server.url)
    page.goto(f"{server.url}{agent}/turns/{ordinary['id']}/")
    assert secret in ordinary["prompts"][-1]
    assert ordinary["prompts"][-1].replace(secret, "[masked]") in page.locator("body").text_content()
