import { ModelType } from '@elizaos/core';
import { v1 } from './v1.js';
import { v2 } from './v2.js';

/** elizaOS does not export its version, but only 2.x has this type of model. */
export const version = 'ACTION_PLANNER' in ModelType ? v2 : v1;
