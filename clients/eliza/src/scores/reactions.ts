/** Makes a user's thumb on one of the agent's messages a score of the turn that sent it. */
import type { IAgentRuntime, Memory, UUID } from '@elizaos/core';
import { Recorder } from '../capture/recorder.js';
import { asText } from '../capture/snapshot.js';
import { asId } from '../capture/turn.js';
import { describe } from '../log.js';
import { scoreTurn } from './posting.js';

interface Reaction {
  runtime: IAgentRuntime;
  message: Memory;
  /** Telegram's connector has the emoji only here. */
  originalReaction?: { emoji?: unknown };
}

/** Discord's connector has the emoji only in this sentence, which goes on to quote the message. */
const DISCORD_TEXT = /^\*Added <(.+?)> to:/;
/** A thumb may be followed by its skin tone. */
const THUMB = /^([👍👎])\p{Emoji_Modifier}?\uFE0F?$/u;

/** Scores are posted one after the other, so that a user's last thumb is the one that stays. */
const posting = new WeakMap<IAgentRuntime, Promise<void>>();

export async function scoreReaction(reaction: Reaction): Promise<void> {
  const { runtime } = reaction;
  const recorder = Recorder.find(runtime);
  if (!recorder) return;
  // This is not awaited, and throws nothing, because elizaOS would pass a wait or an error on to the connector.
  const posted = (posting.get(runtime) ?? Promise.resolve())
    .then(() => post(recorder, reaction))
    .catch((error: unknown) => recorder.log.once('reaction', `A reaction could not be scored: ${describe(error)}`));
  posting.set(runtime, posted);
}

async function post(recorder: Recorder, { runtime, message, originalReaction }: Reaction): Promise<void> {
  const text = asText(message?.content?.text).trim();
  const thumb = THUMB.exec(asText(originalReaction?.emoji ?? DISCORD_TEXT.exec(text)?.[1] ?? text))?.[1];
  if (!thumb || !recorder.link) return;
  const { entityId, roomId, content } = message;
  if (!entityId || entityId === runtime.agentId || !content.inReplyTo) return;
  const id =
    recorder.turnOfReply(content.inReplyTo, roomId) ?? (await storedTurnOf(runtime, content.inReplyTo, roomId));
  if (id) await scoreTurn(runtime, { id, roomId }, { name: 'feedback', value: thumb === '👍', author: asId(entityId) });
}

/** Finds the turn of a reply that was sent before the agent's last start. */
async function storedTurnOf(runtime: IAgentRuntime, replyId: UUID, roomId: UUID): Promise<UUID | undefined> {
  const reply = await runtime.getMemoryById(replyId);
  // On Telegram the memory with this id may be another chat's.
  if (reply?.entityId !== runtime.agentId || reply.roomId !== roomId || !reply.content.inReplyTo) return undefined;
  // The runtime's own `inReplyTo` is the id of no message.
  return (await runtime.getMemoryById(reply.content.inReplyTo))?.id;
}
