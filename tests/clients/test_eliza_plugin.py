"""The packed plugin in a real elizaOS runtime. The tests proper are in clients/eliza/test."""

import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.clients.eliza_projects import make_project, pack_plugin
from tests.clients.programs import BIN, PLUGIN, run
from tests.support.browser import log_in

pytestmark = [pytest.mark.once, pytest.mark.slow]

NODE = ["node", "--test", "--test-force-exit", "--test-reporter=tap", "--test-timeout=500000"], r"# pass (\d+)"
BUN = [BIN / "bun", "test", "--timeout=200000"], r"(\d+) pass"
DELIVERY = [PLUGIN / "test" / name for name in ("delivery.test.mjs", "spool.test.mjs")]
ARGUMENTS = [PLUGIN / "test" / "arguments.test.mjs"]
CONVERSATIONS = sorted(set((PLUGIN / "test").glob("*.test.mjs")) - {*DELIVERY, *ARGUMENTS})
# Delivery depends on the engine and not on elizaOS. 2.x needs a newer Node than the plugin does, so it runs on Bun.
SUITES = {
    "1.7-node": ("v1", NODE, CONVERSATIONS + DELIVERY),
    "1.7-bun": ("v1", BUN, DELIVERY),
    "2.x-bun": ("v2", BUN, CONVERSATIONS),
    "cli": ("v1", NODE, sorted((PLUGIN / "test" / "cli").glob("*.test.mjs"))),
}
RELEASE_SUITES = {"arguments-1.7": ("v1", NODE, ARGUMENTS), "arguments-2.x": ("v2", BUN, ARGUMENTS)}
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
def packed(tmp_path_factory):
    return pack_plugin(tmp_path_factory.mktemp("packed"))


@pytest.fixture(scope="module")
def projects(packed, tmp_path_factory):
    return {host: make_project(host, packed, tmp_path_factory.mktemp(f"eliza-{host}")) for host in ("v1", "v2")}


@pytest.fixture(scope="module")
def eliza_project(projects):
    return projects["v1"]


def run_suites(suites, projects, server):
    """All at once, since the tests mostly wait; and each from one file, so that it migrates only once."""
    settings = {"TEST_SERVER_URL": server.url, "TEST_SERVER_KEY": server.key}
    settings["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"

    def run_suite(name):
        host, (command, passed), files = suites[name]
        suite = projects[host] / f"{name}.test.mjs"
        suite.write_text("".join(f"import './{file.relative_to(PLUGIN)}';\n" for file in files))
        return int(re.search(passed, run(*command, suite, cwd=projects[host], **settings))[1])

    with ThreadPoolExecutor() as pool:
        return {name: pool.submit(run_suite, name) for name in suites}


def count_written(files):
    return sum(len(re.findall(r"^ *test\(", file.read_text(), re.MULTILINE)) for file in files)


@pytest.fixture(scope="module")
def suite_runs(projects, server):
    return run_suites(SUITES, projects, server)


@pytest.mark.parametrize("name", SUITES)
def test_the_plugins_own_tests_pass(suite_runs, name):
    assert suite_runs[name].result() >= count_written(SUITES[name][2]) > 0


@pytest.mark.release
def test_an_actions_parameters_are_recorded(projects, server):
    for suite_run in run_suites(RELEASE_SUITES, projects, server).values():
        assert suite_run.result() >= count_written(ARGUMENTS) > 0


@pytest.mark.release
def test_npm_accepts_it_beside_each_version(projects, packed, tmp_path):
    for host, project in projects.items():
        version = json.loads((project / "package.json").read_text())["dependencies"]["@elizaos/core"]
        core = tmp_path / host / "core"
        core.mkdir(parents=True)
        (core / "package.json").write_text(json.dumps({"name": "@elizaos/core", "version": version}))
        (core.parent / "package.json").write_text(json.dumps({"dependencies": {"@elizaos/core": "file:core"}}))
        run("npm", "install", "--offline", "--no-audit", "--strict-peer-deps", packed, cwd=core.parent)
        assert f"@elizaos/core@{version} deduped" in run("npm", "ls", "@elizaos/core", cwd=core.parent)


def test_its_types_serve_a_typescript_project(eliza_project):
    (eliza_project / "use.ts").write_text(TYPED_USE)
    assert run(BIN / "tsc", *TYPE_CHECK, "use.ts", cwd=eliza_project) == ""


def test_the_set_up_on_the_connect_page_fits_the_packed_plugin(eliza_project, packed, server, page):
    log_in(page, server.url)
    page.goto(f"{server.url}/connect/")
    install, code, character = (page.text_content(f"#eliza-{part}") for part in ("install", "code", "character"))
    scaffold = "import type { Character, ProjectAgent } from '@elizaos/core';\ndeclare const character: Character;\n"
    (eliza_project / "index.ts").write_text(scaffold + code)
    files = json.loads(f"{{{character}}}".replace("/full/path/to/agent", str(eliza_project)))["plugins"]
    names = f"for (const file of {json.dumps(files)}) console.log((await import(file)).default.name)"

    assert install.rpartition("/")[2] == packed.name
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
    shown = "".join(page.locator(".prompt .block").all_text_contents())
    assert ordinary["prompts"][-1].replace(secret, "[masked]") in shown
