import assert from 'node:assert/strict';
import { test } from 'node:test';
import { plugin, provider, read, stored, until, url, withAgent, withProxy } from './support/server.mjs';

const behindProxy = ({ settings, ...setup }, test) =>
  withProxy((proxy) =>
    withAgent({ ...setup, settings: { OBSERVATORY_URL: proxy.url, ...settings } }, (agent) => test(agent, proxy)),
  );

async function chat(agent, count) {
  const turns = [];
  for (let index = 0; index < count; index++) turns.push(await agent.say(`Order ${index}`, { user: `User ${index}` }));
  return turns;
}

test('the agent replies while the server hangs, and stop gives up at its deadline', () =>
  behindProxy({ settings: { OBSERVATORY_STOP_TIMEOUT_MS: 200 } }, async (agent, proxy) => {
    proxy.fault = () => 'hang';
    await agent.say('One');
    await until(() => proxy.requests.length);
    assert.deepEqual((await agent.say('Two')).sent, ['Hi!']);
    await agent.runtime.stop();
    assert.equal(proxy.requests.length, 1);
    assert.match(agent.logged.join('\n'), /Stopped with 2 turn\(s\) kept in/);
  }));

test('stop sends what is waiting', () =>
  withAgent({}, async (agent) => {
    await chat(agent, 2);
    await agent.runtime.stop();
    assert.deepEqual(
      (await read(agent, '/turns')).turns.map((turn) => turn.status),
      ['responded', 'responded'],
    );
  }));

test('it waits as long as Retry-After says, and logs the outage once', () =>
  behindProxy({}, async (agent, proxy) => {
    const faults = [[429, { 'Retry-After': '1' }], [503]];
    proxy.fault = () => faults.shift();
    await stored(agent, await agent.say('Hello'));
    await agent.runtime.stop();
    const [first, second] = proxy.posts();
    assert(second.at - first.at >= 990);
    assert.match(agent.logged.join('\n'), /^.*is not answering.*\n.*takes turns again\.$/);
  }));

test('without a spool, a full queue drops the oldest turns, and reports them under one batch id', () =>
  behindProxy({ settings: { OBSERVATORY_QUEUE_BYTES: 150_000, OBSERVATORY_SPOOL_BYTES: 0 } }, async (agent, proxy) => {
    proxy.fault = () => [503];
    const turns = await chat(agent, 8);
    let lost = false;
    proxy.fault = ({ batch }) => (batch.dropped && !lost ? ((lost = true), 'lose the answer') : undefined);
    await agent.runtime.stop();

    const kept = (await read(agent, '/turns')).turns.filter((turn) => turn.status !== 'running');
    const reports = proxy.posts().filter(({ batch }) => batch.dropped);
    const counted = new Map(reports.map(({ batch }) => [batch.batchId, batch.dropped]));
    assert(kept.length < 8 && reports.length > counted.size);
    assert.equal(
      [...counted.values()].reduce((sum, count) => sum + count),
      8 - kept.length,
    );
    assert.equal(kept[0].interactionId, turns.at(-1).id);
    assert.equal(agent.logged.filter((line) => line.includes('queue is full')).length, 1);
  }));

test('a 413 splits the batch, and cuts a turn that is too large alone', () => {
  const book = provider('BOOK', (_runtime, { content }) => ({
    text: content.text === 'Read' ? '茶🍵'.repeat(99_999) : '',
  }));
  return behindProxy({ plugins: [plugin({ providers: [book] })] }, async (agent, proxy) => {
    proxy.fault = () => [503];
    const small = await chat(agent, 4);
    const large = await agent.say('Read');
    proxy.fault = ({ text }) => (Buffer.byteLength(text) > 120_000 ? [413] : undefined);
    await agent.runtime.stop();
    for (const said of small) assert.deepEqual((await stored(agent, said)).tags, []);
    const turn = await stored(agent, large);
    assert.deepEqual([turn.tags, turn.responseText], [['cut'], 'Hi!']);
    assert.match(turn.modelCalls[0].prompt, /^[^\ufffd]+…\[cut from 3\d\d,\d{3} characters\]…[^\ufffd]+$/);
  });
});

test('a turn that the server fails on does not hold up the others', () =>
  behindProxy({ settings: { OBSERVATORY_STOP_TIMEOUT_MS: 0 } }, async (agent, proxy) => {
    proxy.fault = ({ batch }) => (batch.turns.some((turn) => turn.questionText === 'Order 0') ? [500] : undefined);
    const [, good] = await chat(agent, 2);
    assert.equal((await stored(agent, good)).questionText, 'Order 1');
  }));

for (const [name, settings, message] of [
  ['key', { OBSERVATORY_API_KEY: 'obs_not-a-key' }, /refused OBSERVATORY_API_KEY: This server does not know/],
  ['path', { OBSERVATORY_URL: `${url}/nowhere` }, /does not answer as an Observatory server.*OBSERVATORY_URL/],
  ['form of address', { OBSERVATORY_URL: 'observatory:8000' }, /OBSERVATORY_URL must look like/],
  ['number', { OBSERVATORY_MAX_ENTRIES: 'many' }, /OBSERVATORY_MAX_ENTRIES must be a whole number/],
]) {
  test(`a wrong ${name} is logged once, and the agent carries on`, () =>
    withAgent({ settings }, async (agent) => {
      await agent.say('One');
      await until(() => agent.logged.length);
      assert.deepEqual((await agent.say('Two')).sent, ['Hi!']);
      await agent.runtime.stop();
      assert.equal(agent.logged.filter((line) => message.test(line)).length, 1, agent.logged.join('\n'));
    }));
}

test('a redirect is reported and not followed', () =>
  behindProxy({}, async (agent, proxy) => {
    proxy.fault = () => [307, { Location: `${proxy.url}/moved` }];
    await agent.say('Hello');
    await agent.runtime.stop();
    assert.match(agent.logged[0], /redirects to .*moved/);
    assert(proxy.requests.every(({ path }) => path.endsWith('/turns')));
  }));
