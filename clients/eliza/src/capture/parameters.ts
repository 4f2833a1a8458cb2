/** Finds an action's parameters. The planner gives them, or its handler asks a model for them, or both. */
import type { Fields, Planned } from '../versions/version.js';
import { fieldsIn } from './answers.js';
import type { ModelCall } from './calls.js';
import { snapshotRecord } from './snapshot.js';

const WRITES_TEXT = /^(TEXT_(?!TO_SPEECH)|OBJECT_|REASONING_|RESPONSE_HANDLER$|ACTION_PLANNER$)/;
/** These hold the model's thinking, and the codes with which 2.x checks that an answer is whole. */
const NO_PARAMETER = /^(thought|think|thinking|reasoning|(one|two)_(initial|middle|end)_code|code_.+_(start|end))$/i;
/** These may stand beside parameters, but an answer that has nothing else is a message or an opinion. */
const TALK = /^(text|message|response|reply|answer|summary|reason|explanation|confidence|error)$/i;
const UNKNOWN = /^(null|undefined|)$/i;
const YES_OR_NO = /^(true|false|yes|no)$/i;
const OPENING_CHARS = 40;

export interface Exchange {
  question: string;
  /** These are the turn's replies, and the action's result. */
  said: string[];
}

export interface ActionParameters {
  values?: Fields;
  /** This is the call that the handler got them from. Without one they are the planner's. */
  source?: ModelCall;
}

/** Once some parameters are known, only an answer that names one of them counts, as that of a retry does. */
export function parametersOf({ given, declared }: Planned, calls: ModelCall[], exchange: Exchange): ActionParameters {
  // A handler is unlikely to read what its action never asked the planner for.
  const trusted = declared.length ? given : undefined;
  const known = new Set(trusted ? declared : []);
  let found: ActionParameters = { values: given };
  for (const call of calls) {
    const answer = extractedBy(call, exchange);
    const names = Object.keys(answer ?? {});
    if (!answer || (known.size && !names.some((name) => known.has(name) && !TALK.test(name)))) continue;
    for (const name of names) known.add(name);
    found = { values: { ...(found.source ? found.values : trusted), ...answer }, source: call };
  }
  return found;
}

function extractedBy(call: ModelCall, { question, said }: Exchange): Fields | undefined {
  const { response, request } = call;
  if (call.caller !== 'action' || !response || call.error || !WRITES_TEXT.test(call.modelType)) return undefined;
  const asked = textsIn([request.system, request.prompt, request.messages]).join('\n');
  // A call that was not shown the request is about something else, such as data that the action has fetched.
  if (!lettersOf(asked).includes(lettersOf(question).slice(0, OPENING_CHARS))) return undefined;
  const all = snapshotRecord(fieldsIn(response, asked)) ?? {};
  const fields = Object.entries(all).filter(([name, value]) => !NO_PARAMETER.test(name) && !isLike(UNKNOWN, value));
  const namesSomething = fields.some(([name, value]) => !TALK.test(name) && !isLike(YES_OR_NO, value));
  const written = [response, ...fields.flatMap(([, value]) => (typeof value === 'string' ? value : []))];
  const isMessage = ('text' in all && 'actions' in all) || written.some((text) => isMostOfAny(text.trim(), said));
  return namesSomething && !isMessage ? Object.fromEntries(fields) : undefined;
}

/** A single word is no prose, although an address makes up most of "Sent to 0x…". */
const isMostOfAny = (text: string, said: string[]): boolean =>
  /\s/.test(text) && said.some((each) => each.includes(text) && 2 * text.length > each.length);

const isLike = (words: RegExp, value: unknown): boolean =>
  words.test(
    typeof value === 'string' ? value.trim() : Array.isArray(value) && !value.length ? '' : JSON.stringify(value),
  );

/** A prompt may have changed the message's spaces and quotes, or escaped its line breaks. */
const lettersOf = (text: string): string => text.replace(/\\[nrt]|[^\p{L}\p{N}]/gu, '');

const textsIn = (value: unknown): string[] =>
  typeof value === 'string' ? [value] : typeof value === 'object' && value ? Object.values(value).flatMap(textsIn) : [];
