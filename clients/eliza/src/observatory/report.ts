import type { Action, ActionExample, IAgentRuntime, Memory } from '@elizaos/core';
import { Recorder } from '../capture/recorder.js';
import { asId } from '../capture/turn.js';

const NAME = 'OBSERVATORY_REPORT';
const TIMEOUT_MS = 1500;
const QUESTIONS = ["What's influencing you?", 'Show me your providers', 'How are you being steered?'];
const UNAVAILABLE = "I can't reach the record of my turns just now. Please ask me again in a moment.";

export const reportAction: Action = {
  name: NAME,
  similes: ['EXPLAIN_INFLUENCES', 'SHOW_PROVIDERS'],
  description:
    'Sends a report of which providers shaped your last turn with this user. Use it, without REPLY, ' +
    'when asked what is influencing or steering you, or to show your providers.',
  examples: QUESTIONS.map((text): ActionExample[] => [
    { name: '{{name1}}', content: { text } },
    { name: '{{name2}}', content: { text: 'Here is what went into my last turn.', actions: [NAME] } },
  ]),

  validate: async (runtime) => isOn(runtime),

  handler: async (runtime, message, _state, _options, callback) => {
    // The runtime runs whatever the model names, even if validate said no.
    if (!isOn(runtime)) return { success: false, text: 'The report on influences is turned off.' };
    const report = await fetchReport(Recorder.of(runtime), message);
    await callback?.({ text: report ?? UNAVAILABLE, actions: [NAME] });
    // Multi-step mode discards an action's callbacks and reads only this text.
    return { success: report !== undefined, text: report ?? UNAVAILABLE };
  },
};

function isOn(runtime: IAgentRuntime): boolean {
  const { reportAction, address } = Recorder.of(runtime).settings;
  return reportAction && address !== undefined;
}

async function fetchReport(recorder: Recorder, message: Memory): Promise<string | undefined> {
  const [entityId, roomId] = [asId(message.entityId), asId(message.roomId)];
  if (!entityId || !roomId) return undefined;
  await recorder.catchUp(entityId, TIMEOUT_MS);
  const path = `/plugins/observatory/report?roomId=${roomId}&entityId=${entityId}`;
  return (await recorder.link?.api.read<{ text: string }>(path, TIMEOUT_MS))?.text;
}
