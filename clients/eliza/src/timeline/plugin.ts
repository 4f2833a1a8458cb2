import { Service, type IAgentRuntime, type Plugin } from '@elizaos/core';
import { attach } from '../capture/hooks.js';
import { Recorder } from '../capture/recorder.js';
import { timelineCapture } from './capture.js';
import { userTimeline } from './provider.js';

/** This exists to flush the queue on shutdown, because only a service is told that the agent stops. */
class TimelineService extends Service {
  static override serviceType = 'observatory-timeline';
  capabilityDescription = "Sends each user's timeline to an Observatory server";

  static override async start(runtime: IAgentRuntime): Promise<Service> {
    // Reading the settings here logs a wrong one at start-up rather than at the first message.
    void attach(runtime).settings;
    return new TimelineService(runtime);
  }

  async stop(): Promise<void> {
    await Recorder.find(this.runtime)?.stop();
  }
}

export const timelinePlugin: Plugin = {
  name: 'timeline',
  description: "Keeps each user's timeline in an Observatory server, and shows it to the agent",
  init: async (_config, runtime) => void attach(runtime),
  services: [TimelineService],
  evaluators: [timelineCapture],
  providers: [userTimeline],
};

// The default export serves a character that lists "eliza-plugin-observatory/timeline" by name.
export default timelinePlugin;
