import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { ObservatoryService, registerEnhancer } from 'eliza-plugin-observatory';
import { entriesOf, plugin, provider, read, stored, withAgent } from './support/server.mjs';

const [first, second] = [randomUUID(), randomUUID()];
const entry = (providerName, interactionId, tokensEstimate) => ({
  providerName,
  interactionId,
  timestamp: 1,
  output: { text: 'text', textLength: 4, tokensEstimate, values: {}, data: {} },
});
const cheerful = { description: 'Cheerful', influences: [{ aspect: 'tone', description: 'Warm', strength: 0.7 }] };
const tokens = (entries) => entries.map((each) => each.output.tokensEstimate);

test('the thirteen methods work synchronously over a rolling window', () => {
  const service = new ObservatoryService({ maxEntries: 3 });
  service.registerEnhancer({ providerName: 'MOOD', enhance: () => cheerful });
  service.recordProviderOutput(entry('GONE', first, 1));
  service.recordProviderOutput(entry('MOOD', first, 2));
  service.recordProviderOutput(entry('TIME', second, 4));
  assert.equal(service.hasEnhancer('MOOD'), true);
  service.unregisterEnhancer('MOOD');
  assert.equal(service.hasEnhancer('MOOD'), false);
  service.recordProviderOutput(entry('MOOD', second, 8));

  assert.deepEqual([service.getEntries(), service.getEntries(2), service.getEntries(0)].map(tokens), [
    [8, 4, 2],
    [8, 4],
    [],
  ]);
  assert.deepEqual(tokens(service.getEntriesByProvider('MOOD', 1)), [8]);
  assert.deepEqual(tokens(service.getEnhancedEntries()), [2]);
  assert.deepEqual(tokens(service.getEntriesByInteraction(second)), [8, 4]);
  assert.deepEqual(
    [service.getLatestEntry('TIME'), service.getLatestEntry('GONE')],
    [entry('TIME', second, 4), undefined],
  );
  assert.deepEqual([service.getTotalTokens(), service.getProviderCount()], [14, 2]);
  assert.deepEqual(service.getSummary().aspects, [{ aspect: 'tone', entries: 1 }]);
  service.clear();
  assert.equal(service.getSummary().totalEntries, 0);
});

test("an enhancer registered in init() gets the runtime and the data, and cannot change the provider's", () => {
  const result = { text: 'Curious 🍵', values: { level: 1 }, data: { since: new Date(0), moods: ['curious'] } };
  const enhance = ({ output }, runtime) => {
    const description = `${runtime.character.name}: ${output.data.moods.pop()} since ${output.data.since.getTime()}`;
    output.values.level = 99;
    return { ...cheerful, description };
  };
  const init = async (_config, runtime) => registerEnhancer(runtime, { providerName: 'MOOD', enhance });
  return withAgent({ plugins: [plugin({ init, providers: [provider('MOOD', () => result)] })] }, async (agent) => {
    const [kept] = entriesOf(await stored(agent, await agent.say('Hello')), 'MOOD');
    assert.equal(kept.enhanced.description, `${agent.runtime.character.name}: curious since 0`);
    assert.deepEqual([result.data.moods, result.values, kept.output.values], [['curious'], { level: 1 }, { level: 1 }]);
    const service = agent.runtime.getService('observatory');
    assert.equal(service.getLatestEntry('MOOD').output.textLength, kept.output.textLength);
    assert.deepEqual(service.getSummary(), await read(agent, '/plugins/observatory/summary'));
  });
});

test('a faulty enhancer is logged once, and costs only its enhancement', () =>
  withAgent({}, async (agent) => {
    const enhancers = {
      TIME: () => assert.fail('oops'),
      CHARACTER: () => Promise.reject(new Error('too late')),
      ACTIONS: () => ({ description: 'Strong', influences: [{ aspect: 'tone', strength: 7 }] }),
    };
    for (const [providerName, enhance] of Object.entries(enhancers))
      registerEnhancer(agent.runtime, { providerName, enhance });
    await agent.say('One');
    const said = await agent.say('Two');
    await agent.runtime.stop();
    const turn = await stored(agent, said);
    for (const name of Object.keys(enhancers)) assert.equal(entriesOf(turn, name)[0].enhanced, undefined);
    assert.match(agent.logged.join('\n'), /^.*CHARACTER must not be async.*\n.*TIME threw: oops.*\n.*strength.*$/);
  }));

test('maxEntries and verbose come from the settings, and the server still gets the whole turn', () =>
  withAgent({ settings: { OBSERVATORY_MAX_ENTRIES: '2', OBSERVATORY_VERBOSE: 'true' } }, async (agent) => {
    const turn = await stored(agent, await agent.say('A private remark'));
    assert.equal(agent.runtime.getService('observatory').getEntries().length, 2);
    assert.equal(agent.logged.filter((line) => line.includes('Recorded')).length, turn.providerEntries.length);
    assert(!agent.logged.join().includes('private remark'));
  }));

test('an entry recorded by hand during its turn goes to the server', () =>
  withAgent({}, async (agent) => {
    const message = await agent.message('Hello');
    agent.script.plan = () =>
      agent.runtime.getService('observatory').recordProviderOutput(entry('BY_HAND', message.id, 1));
    assert.equal(entriesOf(await stored(agent, await agent.handle(message)), 'BY_HAND')[0].output.text, 'text');
  }));

test('without a server the window still fills', () =>
  withAgent({ settings: { OBSERVATORY_URL: '', OBSERVATORY_API_KEY: '' } }, async (agent) => {
    const { id } = await agent.say('Hello');
    assert(agent.runtime.getService('observatory').getEntriesByInteraction(id).length > 5);
    assert.match(agent.logged.join('\n'), /^.*OBSERVATORY_URL is not set.*$/);
  }));
