import type { IAgentRuntime } from '@elizaos/core';
import { Recorder } from '../capture/recorder.js';
import { asId } from '../capture/turn.js';
import { maskedJson } from '../delivery/masking.js';
import type { Score } from '../types.js';

const TIMEOUT_MS = 2500;

/**
 * Gives a score to the turn that a message began, and says whether the server has it.
 * It never throws: if the score is wrong, or the server is away or refuses, it logs why.
 */
export async function scoreTurn(
  runtime: IAgentRuntime,
  message: { id?: string; roomId?: string },
  score: Score,
): Promise<boolean> {
  const { link, log } = Recorder.of(runtime);
  const interactionId = asId(message?.id);
  const { name, value, comment, author, bad } = score ?? {};
  const isValid = typeof name === 'string' && name && (typeof value === 'boolean' || Number.isFinite(value));
  if (!interactionId || !isValid) {
    log.once('score', 'scoreTurn needs a message with an id, and a score with a name and a number or a boolean.');
    return false;
  }
  const fields = { name, value, comment, author, bad, roomId: asId(message.roomId) };
  const body = link && log.guard(() => maskedJson(fields, link.secrets.current()));
  if (!body) return false;
  // The turn goes first, since the server can tell turns with one id apart only once it has them.
  if (!link.sender.isFailing) await link.sender.flush(TIMEOUT_MS);
  return link.api.postScore(interactionId, body, TIMEOUT_MS);
}
