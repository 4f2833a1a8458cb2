/** elizaOS 2.x, as of 2.0.0-alpha.537. */
import * as core from '@elizaos/core';
import { COMMON_PLUGINS, smallAndLarge, tier } from '../models/plugins.js';
import type { Fields, Version } from './version.js';

// The plugin is compiled against 1.7, which has none of these.
type Names = (fields: Fields) => string[];
const planner = core as unknown as { extractPlannerActionNames: Names; extractPlannerProviderNames: Names };
type Redacting = { redactSecrets(text: string): string };

const DECIDERS = /^(RESPONSE_HANDLER|TEXT_(NANO|SMALL|LARGE|MEGA))$/;
/** The planner is asked again about a plan, and its answer mostly thrown away. A character cannot change these words. */
const SECOND_OPINION = /^\s*\[(ACTION RESCUE|OWNERSHIP REPAIR)\]$|^Select the single best action for this turn/m;
const APOLOGY = /^(Handle a temporary reply failure|No LLM provider configured) during /;
const FIRST_STATE = ['ENTITIES', 'CHARACTER', 'RECENT_MESSAGES', 'ACTIONS', 'PROVIDERS'];

const OPENAI = ['OPENAI_', ''];
const usual = smallAndLarge(OPENAI, 'gpt-5-mini', 'gpt-5');
const nano = tier(OPENAI, ['NANO'], usual.TEXT_SMALL);
const medium = tier(OPENAI, ['MEDIUM'], usual.TEXT_SMALL);
const openaiModels = {
  ...usual,
  TEXT_NANO: nano,
  TEXT_MEDIUM: medium,
  TEXT_MEGA: tier(OPENAI, ['MEGA'], usual.TEXT_LARGE),
  RESPONSE_HANDLER: tier(OPENAI, ['RESPONSE_HANDLER', 'SHOULD_RESPOND'], nano),
  ACTION_PLANNER: tier(OPENAI, ['ACTION_PLANNER', 'PLANNER'], medium),
};

export const v2: Version = {
  purposeOf({ modelType, template = '', followsPlan }) {
    if (modelType === 'ACTION_PLANNER') return followsPlan && SECOND_OPINION.test(template) ? 'other' : 'plan';
    return template && !followsPlan && DECIDERS.test(modelType) ? 'decide' : 'other';
  },
  read(response) {
    // The parser takes TOON as well as XML, but leaves the lists of names as XML.
    const fields: Fields = core.parseKeyValueXml(response) ?? {};
    if ('actions' in fields) fields.actions = planner.extractPlannerActionNames(fields);
    if ('providers' in fields) fields.providers = planner.extractPlannerProviderNames(fields);
    return fields;
  },
  planned: (declaration, _state, { parameters }) => ({
    given: parameters as Fields | undefined,
    declared: Array.isArray(declaration) ? declaration.map(({ name }: { name: string }) => name) : [],
  }),
  handedOn: (text, runtime) => (runtime as unknown as Redacting).redactSecrets(text),
  limitsFirstState: (names, onlyThese) =>
    onlyThese === true && Array.isArray(names) && FIRST_STATE.every((name) => names.includes(name)),
  isApology: ({ thought }) => APOLOGY.test(thought ?? ''),
  revisesPlans: true,
  repliesLast: true,
  modelPlugins: { ...COMMON_PLUGINS, openai: { package: 'openai', release: '2.0.0-alpha.537', models: openaiModels } },
};
