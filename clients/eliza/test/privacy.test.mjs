import assert from 'node:assert/strict';
import { test } from 'node:test';
import { encryptStringValue, getSalt } from '@elizaos/core';
import { isV2, plan } from './support/agent.mjs';
import { entriesOf, key, plugin, provider, stored, withAgent, withProxy } from './support/server.mjs';

test('no secret leaves the process, in any field or spelling', () =>
  withProxy((proxy) => {
    const secrets = {
      WALLET: 'plum-"quoted"-kettle',
      PIN: 90817263,
      SHORT: 'oolong',
      A: 'overlap-one',
      B: 'one-more-time',
    };
    const hidden = 'stored encrypted/zq7';
    const leak = provider('LEAK', (runtime) => {
      runtime.setSetting('FRESH', 'set-during-the-turn', true);
      const text = `${secrets.WALLET} ${JSON.stringify(secrets.WALLET)} ?k=${encodeURIComponent(hidden)}`;
      return {
        text: `${text} overlap-one-more-time set-during-the-turn oolong ${key}`,
        values: { [hidden]: [secrets.PIN] },
      };
    });
    const settings = { OBSERVATORY_URL: proxy.url, OBSERVATORY_CAPTURE_DATA: 'true' };
    settings.secrets = { HIDDEN: encryptStringValue(hidden, getSalt()), LIKE_A_STATUS: 'responded' };
    const setup = { settings, character: { secrets: { ...secrets } }, plugins: [plugin({ providers: [leak] })] };
    return withAgent(setup, async (agent) => {
      agent.script.plan = plan({ text: `It is ${hidden}` });
      const said = await agent.say(`Is it ${secrets.PIN}?`);
      const turn = await stored(agent, said);

      const wire = proxy.requests.map((request) => request.text).join();
      for (const part of ['quoted', '90817263', 'zq7', secrets.A, secrets.B, 'set-during', key]) {
        assert(!wire.includes(part), part);
      }
      const { text, values } = entriesOf(turn, 'LEAK')[0].output;
      // 2.x has put marks of its own in the text by the time that we see it.
      if (isV2) assert.match(text, /^\[REDACTED:WALLET\] "\[masked\]" \?k=\[masked\] .* oolong \[masked\]$/);
      else assert.equal(text, '[masked] "[masked]" ?k=[masked] [masked] [masked] oolong [masked]');
      assert.deepEqual(values, { '[masked]': ['[masked]'] });
      assert.deepEqual([turn.status, turn.questionText], ['responded', 'Is it [masked]?']);
      assert.equal(entriesOf(turn, 'CHARACTER')[0].output.data.character.name, agent.runtime.character.name);
      assert.deepEqual(said.sent, [`It is ${hidden}`]);
    });
  }));

test('odd values are marked, and left as they were', () => {
  const values = {
    big: 123456789012345678901n,
    nan: NaN,
    when: new Date(0),
    map: new Map([['a', new Set([1])]]),
    bytes: Buffer.alloc(3),
    call() {},
    half: 'tea \ud83c',
    nested: {
      get broken() {
        throw new Error('no peeking');
      },
    },
    absent: undefined,
  };
  values.self = values;
  const result = Object.freeze({ text: 'Odd', values: Object.freeze(values) });
  const providers = [provider('ODD', () => result), provider('NOTHING', async () => null)];
  return withAgent({ plugins: [plugin({ providers })] }, async (agent) => {
    const said = await agent.say('Hello');
    const turn = await stored(agent, said);
    assert.deepEqual(entriesOf(turn, 'ODD')[0].output.values, {
      big: '[bigint 123456789012345678901]',
      nan: 'NaN',
      when: '1970-01-01T00:00:00.000Z',
      map: { a: [1] },
      bytes: '[3 bytes]',
      call: '[function call]',
      half: 'tea \ufffd',
      nested: { broken: '[unreadable: no peeking]' },
      self: '[circular]',
    });
    assert.equal(entriesOf(turn, 'NOTHING')[0].output.text, '');
    assert.equal(providers[0].get(agent.runtime, {}), result);
    assert.deepEqual([said.sent, agent.logged], [['Hi!'], []]);
  });
});

test('each output is recorded as it was when its provider returned', () => {
  const values = { count: 0 };
  const counter = provider('COUNTER', () => (values.count++, { text: 'Counting', values }));
  return withAgent({ plugins: [plugin({ providers: [counter] })] }, async (agent) => {
    agent.script.plan = plan({ providers: 'TIME' });
    const turn = await stored(agent, await agent.say('Hello'));
    assert.deepEqual(
      entriesOf(turn, 'COUNTER').map((entry) => entry.output.values.count),
      isV2 ? [1, 2, 3, 4, 5] : [1, 2, 3, 4],
    );
  });
});
