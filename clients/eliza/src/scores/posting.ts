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
  const id = asId(message?.id);
  const complaint = 'scoreTurn needs a message with an id';
  return post(runtime, id && `turns/${id}`, score, complaint, asId(message?.roomId));
}

/** Gives a score to a whole conversation, as `scoreTurn` does to a turn. */
export async function scoreRoom(runtime: IAgentRuntime, roomId: string, score: Score): Promise<boolean> {
  const id = asId(roomId);
  return post(runtime, id && `rooms/${id}`, score, "scoreRoom needs a room's id");
}

async function post(
  runtime: IAgentRuntime,
  subject: string | null | undefined,
  score: Score,
  complaint: string,
  roomId?: string | null,
): Promise<boolean> {
  const { link, log } = Recorder.of(runtime);
  const { name, value, comment, author, bad } = score ?? {};
  const isValid = typeof name === 'string' && name && (typeof value === 'boolean' || Number.isFinite(value));
  if (!subject || !isValid) {
    log.once(complaint, `${complaint}, and a score with a name and a number or a boolean.`);
    return false;
  }
  const fields = { name, value, comment, author, bad, roomId };
  const body = link && log.guard(() => maskedJson(fields, link.secrets.current()));
  if (!body) return false;
  // The turn goes first, since the server can tell turns with one id apart only once it has them.
  if (!link.sender.isFailing) await link.sender.flush(TIMEOUT_MS);
  return link.api.postScore(subject, body, TIMEOUT_MS);
}
