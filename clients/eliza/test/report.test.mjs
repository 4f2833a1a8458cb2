import assert from 'node:assert/strict';
import { test } from 'node:test';
import { decision, isV2, plan } from './support/agent.mjs';
import { gate, plugin, provider, read, stored, withAgent, withProxy } from './support/server.mjs';

const wantsReport = plan({ actions: 'OBSERVATORY_REPORT' });
const wallet = provider('WALLET', () => ({ text: 'Balance: 12 coins. '.repeat(20) }), { dynamic: true });

test("it reports on the asker's last turn in that room, even while that turn is being evaluated", () => {
  const evaluation = gate();
  const slow = {
    name: 'SLOW',
    description: 'Takes its time',
    examples: [],
    validate: async (_runtime, message) => message.content.text === 'My balance?',
    handler: evaluation.pass,
  };
  return withAgent({ plugins: [plugin({ providers: [wallet], evaluators: [slow] })] }, async (agent) => {
    await agent.say('Earlier', { room: '#shop' });
    agent.script.plan = plan({ providers: 'WALLET' });
    const message = await agent.message('My balance?', { room: '#shop' });
    const evaluating = agent.handle(message);
    await evaluation.reached;
    agent.script = {};
    await agent.say('Someone else', { room: '#shop', user: 'Bo' });
    // On a busy machine, a batch of all four turns could outlast the action's wait.
    await stored(agent, await agent.say('Somewhere else'));

    agent.script = { plan: wantsReport };
    const { sent } = await agent.say("What's influencing you?", { room: '#shop' });
    evaluation.open();
    await evaluating;
    assert.deepEqual(sent, [(await read(agent, `/plugins/observatory/report?interactionId=${message.id}`)).text]);
    assert.match(sent[0], /• WALLET: \d+%/);
    assert(agent.promptsOf('plan')[1].includes('OBSERVATORY_REPORT'));
  });
});

for (const off of [false, 'false']) {
  test(`turned off with ${JSON.stringify(off)}, it is not offered, and refuses if the model names it anyway`, () =>
    withAgent({ settings: { OBSERVATORY_REPORT_ACTION: off } }, async (agent) => {
      await agent.say('Hello');
      agent.script = { plan: wantsReport, decide: decision({ action: 'RESPOND' }) };
      // 2.x tells the user why an action failed.
      assert.deepEqual(
        (await agent.say('Show me your providers')).sent,
        isV2 ? ['The report on influences is turned off.'] : [],
      );
      assert(!agent.prompts[0].includes('OBSERVATORY_REPORT'));
    }));
}

test('with the server away it says so', () =>
  withProxy((proxy) =>
    withAgent({ settings: { OBSERVATORY_URL: proxy.url, OBSERVATORY_STOP_TIMEOUT_MS: 0 } }, async (agent) => {
      proxy.fault = () => 'hang';
      agent.script.plan = wantsReport;
      assert.match((await agent.say('How are you being steered?')).sent[0], /can't reach/);
    }),
  ));
