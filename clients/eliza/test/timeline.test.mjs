import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ChannelType } from '@elizaos/core';
import { getTimelineEntries, observatoryPlugin, timelinePlugin } from 'eliza-plugin-observatory';
import { isV2, plan } from './support/agent.mjs';
import { entriesOf, plugin, provider, read, stored, withAgent, withProxy } from './support/server.mjs';

// On a busy test machine the default deadline could pass.
const alone = { ours: [timelinePlugin], settings: { OBSERVATORY_TIMELINE_TIMEOUT_MS: 20_000 } };
const together = { ...alone, ours: [timelinePlugin, observatoryPlugin] };

async function timelineIn(agent, where) {
  const state = await agent.runtime.composeState(await agent.message('And now?', where), ['USER_TIMELINE'], true);
  return state.text;
}

test('alone, it records the conversation without prompts, and adds no provider run', () => {
  let runs = 0;
  return withAgent(
    { ...alone, plugins: [plugin({ providers: [provider('COUNTER', () => void runs++)] })] },
    async (agent) => {
      agent.script.plan = plan({ thought: 'She likes smoke.', text: 'Try lapsang.' });
      const first = await agent.say('Something smoky?');
      await agent.say('Thanks');
      assert.match(agent.promptsOf('plan')[1], /Your thinking: She likes smoke\./);
      assert.equal(runs, 2);

      const entries = await getTimelineEntries(agent.runtime, agent.idOf('Priya'), 50);
      assert.deepEqual(
        entries.map((entry) => entry.questionText),
        ['Thanks', 'Something smoky?'],
      );
      assert.deepEqual(
        [entries[1].id, entries[1].actions, entries[1].responseText],
        [first.id, ['REPLY'], 'Try lapsang.'],
      );
      assert.equal((await getTimelineEntries(agent.runtime, agent.idOf('Priya'), 1)).length, 1);
      const turn = await stored(agent, first);
      assert.deepEqual([turn.providerEntries, turn.modelCalls], [[], []]);
    },
  );
});

test('together, they record a turn once and ask for the timeline once', () =>
  withProxy((proxy) =>
    withAgent({ ...together, settings: { ...alone.settings, OBSERVATORY_URL: proxy.url } }, async (agent) => {
      agent.script.plan = plan({ providers: 'TIME' });
      const said = await agent.say('Hello');
      await agent.runtime.stop();
      const finished = proxy.posts().flatMap(({ batch }) => batch.turns.filter((turn) => turn.status !== 'running'));
      assert.equal(finished.length, 1);
      assert.equal(proxy.requests.filter(({ path }) => path.includes('/context')).length, 1);
      assert.equal(entriesOf(await stored(agent, said), 'USER_TIMELINE')[0].runs, isV2 ? 6 : 4);
    }),
  ));

test('a private chat never shows in a room with others, even one that calls itself a DM', () =>
  withAgent(together, async (agent) => {
    await agent.say('My diagnosis');
    await agent.say('Opening hours?', { room: '#shop' });
    const shared = { room: 'Group chat', type: ChannelType.DM };
    await agent.message('Hi all', { ...shared, user: 'Bo' });

    const [group, dm] = [await timelineIn(agent, { room: '#shop' }), await timelineIn(agent)];
    assert(group.includes('Opening hours?') && group.includes('Interactions: 1 ') && !group.includes('diagnosis'));
    assert(dm.includes('Opening hours?') && dm.includes('My diagnosis'));
    assert.equal(await timelineIn(agent, shared), '');
    assert.equal(await timelineIn(agent, { room: '#shop', user: 'Bo' }), '');
  }));

test('it is empty while the server hangs or is down, and the agent replies', () =>
  withProxy((proxy) => {
    const settings = { OBSERVATORY_URL: proxy.url, OBSERVATORY_STOP_TIMEOUT_MS: 0 };
    return withAgent({ ...together, settings }, async (agent) => {
      proxy.fault = () => 'hang';
      assert.deepEqual((await agent.say('One')).sent, ['Hi!']);
      assert.equal(await timelineIn(agent), '');
      proxy.close();
      assert.deepEqual((await agent.say('Two')).sent, ['Hi!']);
      assert.deepEqual(await getTimelineEntries(agent.runtime, agent.idOf('Priya')), []);
      assert.equal(agent.logged.filter((line) => line.includes('is not answering')).length, 1);
    });
  }));

test('TIMELINE_CAPTURE records a turn that bypasses the message service, and no other', () =>
  withAgent(alone, async (agent) => {
    const responses = [{ content: { text: 'Posted.', thought: 'Worth a post.', actions: ['POST'] } }];
    const [bypassing, handled] = [await agent.message('Post this'), await agent.message('Hello')];
    await agent.handle(handled);
    for (const message of [bypassing, handled]) await agent.runtime.evaluate(message, {}, true, undefined, responses);
    await agent.runtime.stop();
    const turn = await read(agent, `/turns/${bypassing.id}`);
    assert.deepEqual([turn.responseText, turn.thought, turn.actions], ['Posted.', 'Worth a post.', ['POST']]);
    assert.equal((await stored(agent, handled)).responseText, 'Hi!');
  }));

test('a limit out of range is logged with the range', () =>
  withAgent(alone, async (agent) => {
    assert.deepEqual(await getTimelineEntries(agent.runtime, agent.idOf('Priya'), 0), []);
    assert.match(agent.logged[0], /limit.*1.*1,?000/);
  }));
