import { EventType, type Plugin } from '@elizaos/core';
import { attach } from '../hooks/attach.js';
import { scoreReaction } from '../scores/reactions.js';
import { reportAction } from './report.js';
import { ObservatoryService } from './service.js';

export const observatoryPlugin: Plugin = {
  name: 'observatory',
  description: "Records each turn's providers, model calls and reply in an Observatory server",
  // The hooks are attached in init(), since a message can arrive before the services have started.
  init: async (_config, runtime) => void attach(runtime),
  services: [ObservatoryService],
  actions: [reportAction],
  events: { [EventType.REACTION_RECEIVED]: [scoreReaction] },
};
