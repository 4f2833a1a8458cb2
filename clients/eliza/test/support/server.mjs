// The real server that pytest has started, and a proxy in front of it that can misbehave.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { observatoryPlugin } from 'eliza-plugin-observatory';
import { Agent } from './agent.mjs';

export const { TEST_SERVER_URL: url, TEST_SERVER_KEY: key } = process.env;
assert(url && key, 'Run these tests with `make test-slow ARGS=tests/clients`, which starts a server.');

export const plugin = (parts) => ({ name: 'under-test', description: 'Made by a test', ...parts });
export const provider = (name, get, more) => ({ name, description: name, get, ...more });

/** Runs a test with a new agent, which is stopped afterwards. */
export async function withAgent({ plugins = [], ours = [observatoryPlugin], settings, ...more }, test) {
  settings = { OBSERVATORY_URL: url, OBSERVATORY_API_KEY: key, OBSERVATORY_STOP_TIMEOUT_MS: 20_000, ...settings };
  const agent = await Agent.start({ plugins: [...plugins, ...ours], settings, ...more });
  try {
    await test(agent);
  } finally {
    await agent.runtime.stop();
  }
}

export async function read({ runtime }, path) {
  const response = await fetch(`${url}/api/agents/${runtime.agentId}${path}`, { headers: { 'X-API-KEY': key } });
  return (await response.json()).data;
}

export async function until(check, seconds = 30) {
  for (let tries = 0; tries < seconds * 20; tries++, await sleep(50)) {
    const found = await check();
    if (found) return found;
  }
  assert.fail(`Never came true: ${check}`);
}

/** The turn as the server has it, once it is finished or else `isReady`. */
export function stored(agent, { id }, isReady = (turn) => turn.status !== 'running') {
  return until(async () => {
    const turn = await read(agent, `/turns/${id}`);
    return turn && isReady(turn) && turn;
  });
}

/** Leaves out the calls with which 2.x routes, checks and reflects on every turn. */
export const mainCalls = (turn) => turn.modelCalls.filter((call) => call.purpose !== 'other');

export const entriesOf = (turn, name) => turn.providerEntries.filter((entry) => entry.providerName === name);

export function gate() {
  let open, arrive;
  const opened = new Promise((resolve) => (open = resolve));
  const reached = new Promise((resolve) => (arrive = resolve));
  return { open, reached, pass: () => (arrive(), opened) };
}

/** `proxy.fault(request)` may return 'hang', 'lose the answer', or [status, headers]. */
export async function withProxy(test) {
  const proxy = { requests: [], fault: () => undefined };
  proxy.posts = () => proxy.requests.filter((request) => request.batch);
  const server = createServer(async (incoming, response) => {
    const body = Buffer.concat(await incoming.toArray());
    const text = body.length ? gunzipSync(body).toString() : '';
    const request = { path: incoming.url, at: Date.now(), text, batch: text && JSON.parse(text) };
    proxy.requests.push(request);
    const fault = proxy.fault(request);
    if (fault === 'hang') return;
    if (Array.isArray(fault)) return response.writeHead(...fault).end('<h1>Not today</h1>');
    const headers = { 'X-API-KEY': incoming.headers['x-api-key'], ...(text && { 'Content-Encoding': 'gzip' }) };
    const real = await fetch(url + incoming.url, { method: incoming.method, headers, body: text ? body : undefined });
    const answer = await real.text();
    response.writeHead(fault ? 502 : real.status).end(fault ? '' : answer);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  proxy.url = `http://127.0.0.1:${server.address().port}`;
  proxy.close = () => (server.closeAllConnections(), server.close());
  try {
    await test(proxy);
  } finally {
    proxy.close();
  }
}
