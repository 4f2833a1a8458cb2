/** Encodes a turn or a score as JSON that holds no secret. */

export const MASK = '[masked]';

/** These fields hold our own words and ids. Masking a secret that happens to equal one would make the turn invalid. */
const STRUCTURAL = new Set([
  'interactionId',
  'entityId',
  'roomId',
  'status',
  'purpose',
  'modelType',
  'aspect',
  'kind',
  'stepId',
  'parentStepId',
]);
/** In these fields the keys and numbers come from the agent too, so they are masked as well. */
const FREE_FORM = new Set(['values', 'data', 'arguments', 'messages', 'tools', 'toolCalls', 'settings', 'shared']);

export function maskedJson(turn: object, secrets: string[]): Buffer {
  const json = Buffer.from(JSON.stringify(turn));
  // Few turns hold a secret, and searching one string is much cheaper than walking the turn.
  const present = secrets.filter((secret) => json.includes(JSON.stringify(secret).slice(1, -1)));
  return present.length ? Buffer.from(JSON.stringify(maskValue(turn, present, false))) : json;
}

function maskValue(value: unknown, secrets: string[], freeForm: boolean): unknown {
  if (typeof value === 'string') return maskText(value, secrets);
  if (typeof value === 'number') return freeForm && secrets.includes(String(value)) ? MASK : value;
  if (Array.isArray(value)) return value.map((item) => maskValue(item, secrets, freeForm));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]: [string, unknown]) => {
      if (freeForm) return [maskText(key, secrets), maskValue(item, secrets, true)];
      // A model's name is often stored among the character's secrets, but without it a call cannot be priced.
      const namesModel = key === 'model' && 'modelType' in value;
      return [key, STRUCTURAL.has(key) || namesModel ? item : maskValue(item, secrets, FREE_FORM.has(key))];
    }),
  );
}

/** Secrets that overlap are masked as one, so that no part of either is left. */
function maskText(text: string, secrets: string[]): string {
  const spans: [number, number][] = [];
  for (const secret of secrets) {
    for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + 1)) {
      spans.push([at, at + secret.length]);
    }
  }
  let masked = '';
  let done = 0;
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
    if (start >= done) masked += text.slice(done, start) + MASK;
    done = Math.max(done, end);
  }
  return masked + text.slice(done);
}
