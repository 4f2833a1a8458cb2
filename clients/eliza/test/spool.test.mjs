import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { read, stored, withAgent, withProxy } from './support/server.mjs';

/** Lets an agent answer while the server is away, and stops it. Returns what is needed to start it again. */
async function afterOutage(count, more) {
  const [agentId, root, turns] = [randomUUID(), mkdtempSync(resolve('spool-')), []];
  const setup = { agentId, settings: { OBSERVATORY_SPOOL_DIR: root, ...more } };
  await withProxy((proxy) => {
    proxy.fault = () => [503];
    const settings = { ...setup.settings, OBSERVATORY_URL: proxy.url, OBSERVATORY_STOP_TIMEOUT_MS: 0 };
    return withAgent({ agentId, settings }, async (agent) => {
      for (let index = 0; index < count; index++) turns.push(await agent.say('Hello', { user: `User ${index}` }));
      setup.logged = agent.logged;
    });
  });
  const folder = join(root, agentId);
  const files = () => readdirSync(folder).flatMap((name) => (name.endsWith('.json') ? join(folder, name) : []));
  return { setup, turns, folder, files };
}

test('the next start sends what was left, past a damaged file, and deletes only its own files', async () => {
  const { setup, turns, folder, files } = await afterOutage(3);
  assert.deepEqual(
    [folder, ...files()].map((path) => statSync(path).mode & 0o777),
    [0o700, 0o600, 0o600, 0o600],
  );
  writeFileSync(
    files().find((path) => path.includes(turns[1].id)),
    '{"interactionId": ',
  );
  writeFileSync(join(folder, 'notes.json'), '{}');
  await withAgent(setup, async (agent) => {
    for (const said of [turns[0], turns[2]]) assert.equal((await stored(agent, said)).responseText, 'Hi!');
    await agent.runtime.stop();
    assert.deepEqual(files(), [join(folder, 'notes.json')]);
    assert.match(agent.logged.join('\n'), /^.*A turn was dropped: its file .* is damaged.*$/);
  });
});

test('a full spool keeps the newest turns, and the next start reports how many were lost', async () => {
  const { setup, turns, folder, files } = await afterOutage(5, { OBSERVATORY_SPOOL_BYTES: 70_000 });
  assert(files().reduce((bytes, path) => bytes + statSync(path).size, 0) <= 70_000);
  assert(files().some((path) => path.includes(turns.at(-1).id)));
  const lost = 5 - files().length;
  assert.match(setup.logged.join('\n'), new RegExp(`Stopped with ${lost} turn.* not confirmed`));

  await withProxy(async (proxy) => {
    await withAgent({ ...setup, settings: { ...setup.settings, OBSERVATORY_URL: proxy.url } }, (agent) =>
      stored(agent, turns.at(-1)),
    );
    assert.equal(
      proxy.posts().reduce((sum, { batch }) => sum + batch.dropped, 0),
      lost,
    );
  });
  assert.deepEqual(readdirSync(folder), ['.gitignore']);
});

test('an outage that overfills the queue loses nothing', () =>
  withProxy((proxy) =>
    withAgent({ settings: { OBSERVATORY_URL: proxy.url, OBSERVATORY_QUEUE_BYTES: 100_000 } }, async (agent) => {
      proxy.fault = () => [503];
      for (let index = 0; index < 6; index++) await agent.say('Hello', { user: `User ${index}` });
      proxy.fault = () => undefined;
      await agent.runtime.stop();
      assert.equal((await read(agent, '/turns?status=responded')).count, 6);
      assert(proxy.posts().every(({ batch }) => !batch.dropped));
    }),
  ));

test('a folder that cannot be made is logged once, and turns are still sent', () =>
  withAgent({ settings: { OBSERVATORY_SPOOL_DIR: resolve('package.json') } }, async (agent) => {
    await agent.say('One');
    await stored(agent, await agent.say('Two'));
    assert.match(agent.logged.join('\n'), /^.*Turns wait in memory only.*OBSERVATORY_SPOOL_DIR.*$/);
  }));
