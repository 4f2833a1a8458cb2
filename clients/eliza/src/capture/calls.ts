/** One model call, and what it was for. */
import { ModelType, parseKeyValueXml } from '@elizaos/core';
import type { Purpose, WireCall } from '../delivery/wire.js';
import { describe } from '../log.js';
import { asText } from './snapshot.js';

/** A model is called by the message service, an action, or anything else (a provider, an evaluator, a handler). */
export type Caller = 'service' | 'action' | 'aside';

const NOT_CALLS = new Set<string>([
  ModelType.TEXT_EMBEDDING,
  ModelType.TEXT_TOKENIZER_ENCODE,
  ModelType.TEXT_TOKENIZER_DECODE,
]);
const GETS_SYSTEM_PROMPT = /^(TEXT_(SMALL|LARGE|COMPLETION)|(TEXT_)?REASONING_)/;

export const isModelCall = (modelType: string): boolean => !NOT_CALLS.has(modelType);

export class ModelCall {
  readonly wire: WireCall;
  readonly #startedAt = performance.now();
  #fields?: Record<string, unknown>;

  constructor(
    readonly modelType: string,
    params: unknown,
    readonly caller: Caller,
    action: string | undefined,
    characterSystem: string | undefined,
  ) {
    const given = (typeof params === 'object' && params !== null ? params : {}) as Record<string, unknown>;
    // Model plugins add the character's system prompt themselves, out of our sight.
    const system = given.system ?? (GETS_SYSTEM_PROMPT.test(modelType) ? characterSystem : undefined);
    this.wire = {
      purpose: purposeOf(modelType, caller, action),
      model: typeof given.model === 'string' ? given.model : modelType,
      system: asText(system),
      prompt: asText(given.prompt ?? given.input ?? given.messages ?? given.text ?? params),
    };
  }

  succeed(response: unknown): void {
    this.wire.response = asText(response);
    this.wire.durationMs = performance.now() - this.#startedAt;
    this.#fields = undefined;
  }

  fail(error: unknown): void {
    this.wire.error = describe(error);
    this.wire.durationMs = performance.now() - this.#startedAt;
  }

  addUsage(input: unknown, output: unknown): void {
    const usage = (this.wire.usage ??= { inputTokens: 0, outputTokens: 0 });
    usage.inputTokens += asCount(input);
    usage.outputTokens += asCount(output);
  }

  /** Returns the response's XML fields, read as the runtime reads them. */
  get fields(): Record<string, unknown> {
    const response = this.wire.response ?? '';
    // The parser logs a warning for a text without XML.
    return (this.#fields ??= (response.includes('</') && parseKeyValueXml(response)) || {});
  }

  /**
   * Returns the final purpose. Only the replies show that an action's call, or a multi-step summary, wrote one of them.
   */
  purposeGiven(replies: string[]): Purpose {
    const { purpose, response = '' } = this.wire;
    const mayBeReply =
      purpose === 'plan'
        ? !['actions', 'action', 'isFinish'].some((name) => name in this.fields)
        : purpose === 'other' && this.caller === 'action';
    if (!mayBeReply) return purpose;
    const wrote = (reply: string): boolean =>
      response.includes(reply) ||
      response.includes(JSON.stringify(reply)) ||
      (reply.includes(response.trim()) && 2 * response.trim().length > reply.length) ||
      (response.includes('</text>') && this.fields.text === reply);
    return replies.some(wrote) ? 'reply' : purpose;
  }
}

/** Judges by where the call is made and not by its wording, which a character's templates may replace. */
function purposeOf(modelType: string, caller: Caller, action: string | undefined): Purpose {
  if (caller === 'action') return action === 'REPLY' ? 'reply' : 'other';
  if (caller === 'service' && modelType === ModelType.TEXT_SMALL) return 'decide';
  return caller === 'service' && modelType === ModelType.TEXT_LARGE ? 'plan' : 'other';
}

function asCount(value: unknown): number {
  return typeof value === 'number' && value > 0 && value < 1e9 ? Math.round(value) : 0;
}
