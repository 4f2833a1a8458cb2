/** elizaOS 1.7. */
import { isDeepStrictEqual } from 'node:util';
import { parseKeyValueXml } from '@elizaos/core';
import { COMMON_PLUGINS, smallAndLarge } from '../models/plugins.js';
import { asRecord } from '../models/requests.js';
import type { Fields, Version } from './version.js';

export const v1: Version = {
  // The wording is no guide, because a character's templates may replace it.
  purposeOf: ({ modelType }) => (modelType === 'TEXT_SMALL' ? 'decide' : modelType === 'TEXT_LARGE' ? 'plan' : 'other'),
  // The parser logs a warning for a text without XML.
  read: (response) => (response.includes('</') && parseKeyValueXml(response)) || {},
  planned(declaration, state, _options, plan) {
    const given = state?.data?.actionParams as Fields | undefined;
    // Only a multi-step plan has parameters, and the state keeps them during later steps that have none.
    const isOwn = given && isDeepStrictEqual(given, parsed(plan.parameters));
    return { given: isOwn ? given : undefined, declared: Object.keys(asRecord(declaration)) };
  },
  handedOn: (text) => text,
  limitsFirstState: () => false,
  isApology: () => false,
  revisesPlans: false,
  repliesLast: false,
  modelPlugins: {
    ...COMMON_PLUGINS,
    openai: { package: 'openai', release: '1.6.0', models: smallAndLarge(['OPENAI_', ''], 'gpt-4o-mini', 'gpt-4o') },
  },
};

function parsed(json: unknown): unknown {
  try {
    return JSON.parse(json as string);
  } catch {
    return undefined;
  }
}
