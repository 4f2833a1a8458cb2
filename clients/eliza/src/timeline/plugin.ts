import { Service, type IAgentRuntime, type Plugin } from '@elizaos/core';
import { Recorder } from '../capture/recorder.js';
import { attach } from '../hooks/attach.js';
import { wrapperFor, type Method } from '../hooks/wrapping.js';
import { version } from '../versions/current.js';
import { timelineCapture } from './capture.js';
import { userTimeline } from './provider.js';

/** This exists to flush the queue on shutdown, because only a service is told that the agent stops. */
class TimelineService extends Service {
  static override serviceType = 'observatory-timeline';
  capabilityDescription = "Sends each user's timeline to an Observatory server";

  static override async start(runtime: IAgentRuntime): Promise<Service> {
    attach(runtime).start();
    return new TimelineService(runtime);
  }

  async stop(): Promise<void> {
    await Recorder.find(this.runtime)?.stop();
  }
}

/** 2.x plans with a fixed list of providers, so without this a simple reply would never see the timeline. */
function joinFirstState(runtime: IAgentRuntime): void {
  const compose = Reflect.get(runtime, 'composeState') as Method;
  runtime.composeState = wrapperFor(compose, (proceed, [message, names, ...rest]) =>
    version.limitsFirstState(names, rest[0])
      ? proceed([message, [...(names as string[]), userTimeline.name], ...rest])
      : proceed(),
  ) as IAgentRuntime['composeState'];
}

export const timelinePlugin: Plugin = {
  name: 'timeline',
  description: "Keeps each user's timeline in an Observatory server, and shows it to the agent",
  init: async (_config, runtime) => {
    attach(runtime);
    joinFirstState(runtime);
  },
  services: [TimelineService],
  evaluators: [timelineCapture],
  providers: [userTimeline],
};

// The default export serves a character that lists "eliza-plugin-observatory/timeline" by name.
export default timelinePlugin;
