import type { IAgentRuntime, UUID } from '@elizaos/core';
import { Recorder } from '../capture/recorder.js';
import { asId } from '../capture/turn.js';
import type { TimelineEntry } from '../types.js';

const TIMEOUT_MS = 2500;

/**
 * Returns one user's timeline from every room, newest first.
 * If the server is away or refuses, it logs why and returns an empty list.
 */
export async function getTimelineEntries(runtime: IAgentRuntime, userId: UUID, limit = 50): Promise<TimelineEntry[]> {
  const recorder = Recorder.of(runtime);
  const entityId = asId(userId);
  if (!entityId) {
    recorder.log.once('userId', 'getTimelineEntries needs a userId.');
    return [];
  }
  await recorder.catchUp(entityId, TIMEOUT_MS);
  const path = `/plugins/timeline/timeline/entity/${entityId}?limit=${limit}`;
  return (await recorder.link?.api.read<{ entries: TimelineEntry[] }>(path, TIMEOUT_MS))?.entries ?? [];
}
