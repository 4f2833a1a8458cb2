import { setImmediate } from 'node:timers/promises';
import { ChannelType, type IAgentRuntime, type Memory, type Provider, type ProviderResult } from '@elizaos/core';
import { Recorder } from '../capture/recorder.js';
import { asId } from '../capture/turn.js';

const ONE_TO_ONE: unknown[] = [ChannelType.DM, ChannelType.VOICE_DM];

/** A turn composes its state several times, but asks the server, and waits for it, only once. */
const results = new WeakMap<IAgentRuntime, WeakMap<Memory, Promise<ProviderResult>>>();

export const userTimeline: Provider = {
  name: 'USER_TIMELINE',
  description: "This user's last 10 interactions with the agent, with its thinking and their statistics",

  get: (runtime, message) => {
    const known = results.get(runtime) ?? new WeakMap<Memory, Promise<ProviderResult>>();
    const result = known.get(message) ?? withinDeadline(Recorder.of(runtime), message);
    results.set(runtime, known.set(message, result));
    return result;
  },
};

async function withinDeadline(recorder: Recorder, message: Memory): Promise<ProviderResult> {
  // The other providers go first, because with an embedded database they block the event loop and would use up the
  // timeout.
  await setImmediate();
  const { timelineTimeoutMs } = recorder.settings;
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<undefined>((resolve) => (timer = setTimeout(resolve, timelineTimeoutMs, undefined)));
  const fetched = fetchContext(recorder, message, timelineTimeoutMs).catch(() => undefined);
  const context = await Promise.race([fetched, deadline]);
  clearTimeout(timer);
  return context ?? { text: '', values: {}, data: {} };
}

async function fetchContext(
  recorder: Recorder,
  message: Memory,
  timeoutMs: number,
): Promise<ProviderResult | undefined> {
  const { link, runtime } = recorder;
  const [entityId, roomId] = [asId(message.entityId), asId(message.roomId)];
  if (!link || !entityId || !roomId) return undefined;
  const [isPrivate] = await Promise.all([
    isPrivateChat(runtime, message),
    link.sender.isFailing ? undefined : recorder.catchUp(entityId, timeoutMs / 2),
  ]);
  const rooms = isPrivate ? 'allRooms=true' : `roomId=${roomId}`;
  return link.api.read<ProviderResult>(`/plugins/timeline/timeline/entity/${entityId}/context?${rooms}`, timeoutMs);
}

/** Checks the members as well as the type, because elizaOS makes a room a DM when its connector names no type. */
async function isPrivateChat(runtime: IAgentRuntime, { roomId, entityId, content }: Memory): Promise<boolean> {
  if (!ONE_TO_ONE.includes(content.channelType)) return false;
  const [room, members] = await Promise.all([runtime.getRoom(roomId), runtime.getParticipantsForRoom(roomId)]);
  return ONE_TO_ONE.includes(room?.type) && members.every((id) => id === entityId || id === runtime.agentId);
}
