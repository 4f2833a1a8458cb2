export { observatoryPlugin, observatoryPlugin as default } from './observatory/plugin.js';
export { ObservatoryService, registerEnhancer } from './observatory/service.js';
export { scoreRoom, scoreTurn } from './scores/posting.js';
export { getTimelineEntries } from './timeline/entries.js';
export { timelinePlugin } from './timeline/plugin.js';
export type * from './types.js';
