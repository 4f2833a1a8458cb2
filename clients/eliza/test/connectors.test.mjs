import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { Service } from '@elizaos/core';
import { isV2, plan } from './support/agent.mjs';
import { plugin, provider, read, stored, until, withAgent } from './support/server.mjs';

class Discord extends Service {
  static serviceType = 'discord';
  static start = async (runtime) => new Discord(runtime);
  async stop() {}
}

const handle = ({ runtime }, message, callback) => runtime.messageService.handleMessage(runtime, message, callback);

test('two chats that number their messages alike each keep their turn, and get their own report', () => {
  const personal = (name, user) =>
    provider(name, (_runtime, { content }) => ({
      text: content.text.includes(user) ? `${name} notes. `.repeat(400) : '',
    }));
  const providers = [personal('WALLET', 'Ann'), personal('DIARY', 'Bo')];
  return withAgent({ plugins: [plugin({ providers })] }, async (agent) => {
    const say = async (user, number) =>
      agent.handle({ ...(await agent.message(`I am ${user}, ${number}`, { user })), id: agent.idOf(number) });
    agent.script.plan = plan({ providers: 'WALLET, DIARY' });
    for (const user of ['Ann', 'Bo']) await say(user, 42);
    await until(async () => (await read(agent, '/turns?status=responded'))?.count === 2);
    const reportIn = (room) =>
      read(agent, `/plugins/observatory/report?interactionId=${agent.idOf(42)}&roomId=${agent.idOf(room)}`);
    const expected = [(await reportIn('DM with Ann')).text, (await reportIn('DM with Bo')).text];
    agent.script.plan = plan({ actions: 'OBSERVATORY_REPORT' });
    const [ann, bo] = [(await say('Ann', 44)).sent[0], (await say('Bo', 44)).sent[0]];
    assert.deepEqual([ann, bo], expected);
    assert.deepEqual(
      [ann, bo].map((report) => /• (WALLET|DIARY): \d+%/.exec(report)[1]),
      ['WALLET', 'DIARY'],
    );

    await agent.runtime.stop();
    const questions = (await read(agent, '/turns')).turns.map((turn) => turn.questionText);
    assert.deepEqual(questions, ['I am Bo, 44', 'I am Ann, 44', 'I am Bo, 42', 'I am Ann, 42']);
  });
});

test('a connector that swallows a failed send is found out on 1.7, by the memory that it does not store', () =>
  withAgent({ plugins: [plugin({ services: [Discord] })] }, async (agent) => {
    await agent.runtime.getServiceLoadPromise('discord');
    const [swallowed, returned] = [await agent.message('One'), await agent.message('Two')];
    await handle(agent, swallowed, async () => []);
    await handle(agent, returned, async (content) => [{ id: randomUUID(), entityId: agent.runtime.agentId, content }]);
    const storedOnly = await agent.say('Three');

    const { status, responseText, tags, error } = await stored(agent, swallowed);
    assert.deepEqual([status, responseText, tags], isV2 ? ['responded', 'Hi!', []] : ['failed', '', ['undelivered']]);
    if (!isV2) assert.match(error, /discord connector did not send/);
    for (const said of [returned, storedOnly]) assert.equal((await stored(agent, said)).status, 'responded');
  }));

test('any other connector is believed', () =>
  withAgent({}, async (agent) => {
    const message = await agent.message('Hello');
    await handle(agent, message, async () => []);
    assert.equal((await stored(agent, message)).status, 'responded');
  }));
