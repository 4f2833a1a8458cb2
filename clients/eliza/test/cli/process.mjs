// The official CLI in a process of its own, cut off from everything but the test's servers.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { resolve } from 'node:path';
import { until } from '../support/server.mjs';

const CLI = resolve('node_modules/@elizaos/cli/dist/index.js');
const OFFLINE = {
  SENTRY_DSN: 'off',
  DO_NOT_TRACK: '1',
  npm_config_offline: 'true',
  ELIZA_NO_AUTO_INSTALL: 'true',
  ELIZA_NONINTERACTIVE: 'true',
  SERVER_HOST: '127.0.0.1',
};

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Runs a test while `elizaos start` runs in a folder. */
export async function withCli({ folder, agentId, settings, args = [] }, test) {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const own = { PATH: process.env.PATH, HOME: folder, SERVER_PORT: port, CENTRAL_MESSAGE_SERVER_URL: url };
  const child = spawn('bun', [CLI, 'start', ...args], { cwd: folder, env: { ...OFFLINE, ...own, ...settings } });
  const exited = once(child, 'exit');
  let log = '';
  for (const output of [child.stdout, child.stderr]) output.on('data', (chunk) => (log += chunk));

  const post = (path, body) =>
    fetch(`${url}/api/messaging/sessions${path}`, {
      method: 'POST',
      headers: { 'Content-Type': 'application/json' },
      body: JSON.stringify(body),
    });
  const open = async () => (await (await post('', { agentId, userId: randomUUID() })).json()).sessionId;
  const cli = {
    /** The web chat uses the transport `websocket`. With `sse`, the response is the stream. */
    say: async (content, transport) => post(`/${await open()}/messages`, { content, transport }),
    hasLogged: (pattern) => until(() => pattern.test(log)),
    interrupt: () => (child.kill('SIGINT'), exited),
  };
  try {
    await until(() => (assert.equal(child.exitCode, null), open().catch(() => undefined)), 120);
    await test(cli);
  } catch (error) {
    console.error(log.slice(-8000));
    throw error;
  } finally {
    child.kill('SIGKILL');
    await exited;
  }
}
