import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { EventType } from '@elizaos/core';
import { scoreRoom, scoreTurn } from 'eliza-plugin-observatory';
import { stored, withAgent } from './support/server.mjs';

const given = (turn) => turn.scores.map(({ name, value, author }) => [name, value, author]);

test('scoreTurn scores the turn that a message began, and refuses a bad score without throwing', () =>
  withAgent({}, async (agent) => {
    const message = await agent.message('When is the last boat?');
    await agent.handle(message);

    assert.equal(await scoreTurn(agent.runtime, message, { name: 'helpful', value: NaN }), false);
    await scoreTurn(agent.runtime, message, { name: 'helpful', value: 0.2, bad: true, author: 'judge' });

    const turn = await stored(agent, message, ({ scores }) => scores.length);
    assert.deepEqual([given(turn), turn.flags.includes('bad-score')], [[['helpful', 0.2, 'judge']], true]);
  }));

test('scoreRoom scores a whole conversation', () =>
  withAgent({}, async (agent) => {
    const message = await agent.message('When is the last boat?');
    await agent.handle(message);

    assert.equal(await scoreRoom(agent.runtime, undefined, { name: 'solved', value: true }), false);
    assert.equal(await scoreRoom(agent.runtime, message.roomId, { name: 'solved', value: false }), true);
  }));

test("a user's last thumb on a reply is its turn's feedback, and other reactions are not", () =>
  withAgent({}, async (agent) => {
    const { runtime } = agent;
    const message = await agent.message('When is the last boat?');
    const reply = { id: randomUUID(), entityId: runtime.agentId, roomId: message.roomId };
    await runtime.messageService.handleMessage(runtime, message, async (content) => [{ ...reply, content }]);

    for (const emoji of ['👍', '👎🏽', '🎉']) {
      const content = { text: `*Added <${emoji}> to: "Hello"*`, inReplyTo: reply.id };
      await runtime.emitEvent(EventType.REACTION_RECEIVED, {
        runtime,
        message: { ...message, id: randomUUID(), content },
      });
    }

    const turn = await stored(agent, message, ({ scores }) => scores[0]?.value === false);
    assert.deepEqual(given(turn), [['feedback', false, message.entityId]]);
  }));
