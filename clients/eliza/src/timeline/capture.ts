import type { Evaluator, IAgentRuntime, Memory } from '@elizaos/core';
import { names } from '../capture/reasoning.js';
import { Recorder } from '../capture/recorder.js';
import { asText } from '../capture/snapshot.js';
import { replyOf, Turn } from '../capture/turn.js';
import { currentTurn } from '../hooks/scope.js';

/**
 * Captures the turns of a connector that runs its own loop and calls `runtime.evaluate`. It skips the turns of the
 * message service, because the hooks see those better and an evaluator that validates makes every provider run again.
 */
export const timelineCapture: Evaluator = {
  name: 'TIMELINE_CAPTURE',
  description: "Records the agent's thinking and reply in the user's timeline",
  alwaysRun: true,
  examples: [],

  validate: async (runtime, message) => needsCapture(runtime, message),

  handler: async (runtime, message, _state, _options, _callback, responses) => {
    const recorder = Recorder.of(runtime);
    recorder.log.guard(() => {
      if (!needsCapture(runtime, message)) return;
      const contents = (responses ?? []).map((response) => response.content);
      const turn = new Turn(message, false);
      turn.replies.push(...contents.map(replyOf));
      const reasoning = {
        thought: contents.flatMap((content) => asText(content.thought) || []).join('\n'),
        actions: contents.flatMap((content) => names(content.actions)),
        providers: contents.flatMap((content) => names(content.providers)),
      };
      recorder.send({ ...turn.toWire({ detailed: false, asFinished: true }), ...reasoning }, true);
    });
  },
};

function needsCapture(runtime: IAgentRuntime, message: Memory): boolean {
  const recorder = Recorder.of(runtime);
  if (!recorder.link || recorder.isStopped || message.entityId === runtime.agentId) return false;
  return !currentTurn(runtime) && !recorder.hasSeen(message);
}
