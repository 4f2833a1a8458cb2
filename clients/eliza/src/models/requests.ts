/** Turns the parameters of `useModel` into the fields of a call. */
import { asText, snapshot } from '../capture/snapshot.js';
import type { WireRequest } from '../delivery/wire.js';

type Given = Record<string, unknown>;

const GETS_SYSTEM_PROMPT = /^(TEXT_|REASONING_|RESPONSE_HANDLER$|ACTION_PLANNER$)(?!TO_SPEECH)/;
const SETTINGS = [
  'temperature',
  'maxTokens',
  'topP',
  'topK',
  'seed',
  'frequencyPenalty',
  'presencePenalty',
  'toolChoice',
];

export const asRecord = (value: unknown): Given =>
  typeof value === 'object' && value !== null ? (value as Given) : {};

export function requestOf(
  modelType: string,
  params: unknown,
  characterSystem: unknown,
  onlyPrompt = false,
): WireRequest {
  const given = asRecord(params);
  const messages = !onlyPrompt && Array.isArray(given.messages) && given.messages.length ? given.messages : undefined;
  const leadsWithSystem = asRecord(messages?.[0]).role === 'system';
  // Model plugins add the character's system prompt themselves, out of our sight.
  const added = GETS_SYSTEM_PROMPT.test(modelType) && !leadsWithSystem ? characterSystem : undefined;
  const settings = SETTINGS.flatMap((name) => (given[name] === undefined ? [] : [[name, snapshot(given[name])]]));
  return {
    system: asText(onlyPrompt ? added : (given.system ?? added)),
    prompt: messages ? undefined : asText(given.prompt ?? given.input ?? given.text ?? params),
    messages: snapshot(messages),
    tools: onlyPrompt ? undefined : toolsOf(given.tools),
    settings: settings.length ? (Object.fromEntries(settings) as Given) : undefined,
  };
}

/** Tools come as a list, or by name as the AI SDK has them. */
function toolsOf(tools: unknown): unknown {
  if (typeof tools !== 'object' || tools === null || Array.isArray(tools)) return snapshot(tools);
  return Object.entries(tools).map(([name, tool]) => {
    const { description, inputSchema, parameters = inputSchema } = asRecord(tool);
    return snapshot({ name, description, parameters: asRecord(parameters).jsonSchema ?? parameters });
  });
}
