import assert from 'node:assert/strict';
import { test } from 'node:test';
import { decision, isV2, plan } from './support/agent.mjs';
import { entriesOf, gate, mainCalls, plugin, provider, read, stored, withAgent } from './support/server.mjs';

const failure = new Error('The kettle is broken');
const fails = () => Promise.reject(failure);

test("a silent turn has the model's own reason", () =>
  withAgent({}, async (agent) => {
    agent.script.decide = decision({ reasoning: 'They are talking to Bo.', action: 'IGNORE' });
    const turn = await stored(agent, await agent.say('Bo, lunch?', { room: '#shop' }));
    assert.deepEqual([turn.status, turn.thought, turn.actions], ['silent', 'They are talking to Bo.', ['IGNORE']]);
    assert.deepEqual([turn.responseText, turn.executedActions, turn.tags], ['', [], []]);
  }));

test('a draft that was never sent is no reply', () =>
  withAgent({}, async (agent) => {
    agent.script.plan = plan({ actions: 'NONE', text: 'Never sent.' });
    const unsent = await agent.say('Hm');
    agent.script.plan = 'Not XML at all';
    const unreadable = await stored(agent, await agent.say('Hm?'));
    const turn = await stored(agent, unsent);
    assert.deepEqual([turn.status, turn.responseText, turn.error], ['silent', '', null]);
    if (isV2) {
      // 2.x falls back on a plain call, and sends its answer.
      assert.deepEqual([unreadable.status, mainCalls(unreadable).at(-1).response], ['responded', 'Noted.']);
    } else {
      assert.deepEqual([unreadable.status, unreadable.modelCalls.length], ['silent', 3]);
      assert.match(unreadable.error, /could not read/);
    }
  }));

test("a muted room's turn is silent and still has its names, and the agent's own message is no turn", () =>
  withAgent({}, async (agent) => {
    const message = await agent.message('Anyone?', { room: '#quiet' });
    await agent.handle({ ...(await agent.message('Echo')), entityId: agent.runtime.agentId });
    await agent.runtime[isV2 ? 'updateParticipantUserState' : 'setParticipantUserState'](
      message.roomId,
      agent.runtime.agentId,
      'MUTED',
    );
    const turn = await stored(agent, await agent.handle(message), (found) => found.roomName);
    assert.deepEqual([turn.status, turn.roomName, turn.entityName], ['silent', '#quiet', 'Priya']);
    assert.equal((await read(agent, '/turns')).count, 1);
  }));

test('a failing model fails the turn, also where REPLY swallows the error', () =>
  withAgent({}, async (agent) => {
    agent.script = { plan: fails, other: fails };
    const thrown = await agent.say('One');
    agent.script = { plan: plan({ providers: 'TIME' }), reply: fails };
    const swallowed = await agent.say('Two');
    // On 2.x it is the other way round: a failed plan ends in an apology, and REPLY throws.
    assert.deepEqual([thrown.error, swallowed.error], isV2 ? [undefined, failure] : [failure, undefined]);
    for (const said of [thrown, swallowed]) {
      const turn = await stored(agent, said);
      assert.deepEqual([turn.status, mainCalls(turn).at(-1).error], ['failed', failure.message]);
      assert.match(turn.error, /kettle/);
    }
  }));

test('a failing provider is named', () =>
  withAgent({ plugins: [plugin({ providers: [provider('KETTLE', fails)] })] }, async (agent) => {
    const said = await agent.say('Tea?');
    const turn = await stored(agent, said, (found) => found.status !== 'running' && entriesOf(found, 'TIME').length);
    // 2.x goes on without the provider.
    assert.deepEqual([said.error, turn.status], isV2 ? [undefined, 'responded'] : [failure, 'failed']);
    assert.equal(entriesOf(turn, 'KETTLE')[0].error, failure.message);
  }));

test('a reply that the connector could not deliver was not sent', () =>
  withAgent({}, async (agent) => {
    const message = await agent.message('Hello');
    await assert.rejects(agent.runtime.messageService.handleMessage(agent.runtime, message, fails), failure);
    const turn = await stored(agent, message);
    assert.deepEqual([turn.status, turn.responseText], ['failed', '']);
  }));

test('a long turn shows as running, then as timed out, and keeps its late reply', () =>
  withAgent({}, async (agent) => {
    const model = gate();
    agent.script.plan = () => model.pass().then(() => plan({ text: 'Sorry for the wait.' }));
    const message = await agent.message('Still there?');
    const handled = agent.handle(message, { timeoutDuration: 4000 });
    assert.equal((await stored(agent, message, (turn) => turn.status === 'running')).questionText, 'Still there?');
    assert.match((await handled).error.message, /timeout/);
    const timedOut = await stored(agent, message);
    assert.deepEqual([timedOut.status, timedOut.modelCalls[0].prompt], ['timeout', agent.prompts[0]]);
    model.open();
    const late = await stored(agent, message, (turn) => turn.responseText);
    assert.deepEqual([late.status, late.responseText], ['timeout', 'Sorry for the wait.']);
  }));

test('a superseded turn is silent and tagged, with the thought behind its discarded reply', () =>
  withAgent({}, async (agent) => {
    const model = gate();
    // 2.x discards only a plan that has no REPLY.
    agent.script.plan = () =>
      model.pass().then(() => plan({ thought: 'Green, then.', actions: isV2 ? 'NONE' : 'REPLY' }));
    const older = agent.say('Green tea');
    await model.reached;
    agent.script = {};
    const newer = await agent.say('No, black');
    model.open();
    const turn = await stored(agent, await older);
    assert.deepEqual([turn.status, turn.tags, turn.thought], ['silent', ['superseded'], 'Green, then.']);
    assert.deepEqual([turn.responseText, (await stored(agent, newer)).tags], ['', []]);
  }));

test('work that a turn leaves behind is not added to it', () => {
  const later = gate();
  let leftover;
  const starter = provider('STARTER', (runtime) => {
    leftover = later.pass().then(() => runtime.useModel('TEXT_SMALL', { prompt: 'Background chore' }));
    return { text: '' };
  });
  return withAgent({ plugins: [plugin({ providers: [starter] })] }, async (agent) => {
    const said = await agent.say('Hello');
    later.open();
    assert.equal(await leftover, 'Noted.');
    await agent.runtime.stop();
    assert.deepEqual(
      (await stored(agent, said)).modelCalls.map((call) => call.prompt),
      agent.prompts.slice(0, -1),
    );
  });
});
