/** One model call, and what it was for. */
import { ModelType } from '@elizaos/core';
import type { Purpose, WireCall, WireRequest, WireUsage } from '../delivery/wire.js';
import { describe } from '../log.js';
import { asRecord } from '../models/requests.js';
import { addUsage, usageOf } from '../models/usage.js';
import { version } from '../versions/current.js';
import type { Fields } from '../versions/version.js';
import { asText, snapshot } from './snapshot.js';

/** A model is called by the message service, an action, or anything else (a provider, an evaluator, a handler). */
export type Caller = 'service' | 'action' | 'aside';

const NOT_CALLS = new Set<string>([
  ModelType.TEXT_EMBEDDING,
  ModelType.TEXT_TOKENIZER_ENCODE,
  ModelType.TEXT_TOKENIZER_DECODE,
]);
/** plugin-ollama and plugin-groq catch their errors, and return this as if the model had written it. */
const CAUGHT_ERROR = 'Error generating text. Please try again later.';

export const isModelCall = (modelType: string): boolean => !NOT_CALLS.has(modelType);

export class ModelCall {
  model?: string;
  /** This is the step of the action that was running when it began. */
  duringStepId?: string;
  /** This holds the answer's text, and is undefined until there is one. */
  response?: string;
  isStreamed = false;
  /** This is the first error that was printed during the stream, and so the cause of any others. */
  printedError?: string;

  readonly #timestamp = Date.now();
  readonly #startedAt = performance.now();
  #durationMs?: number;
  #toolCalls?: unknown;
  #thrown?: string;
  #streamError?: string;
  #finishReason?: unknown;
  #announcedUsage?: WireUsage;
  #returnedUsage?: WireUsage;
  #fields?: Fields;

  constructor(
    readonly modelType: string,
    public request: WireRequest,
    readonly caller: Caller,
    readonly purpose: Purpose,
  ) {}

  succeed(result: unknown): void {
    const { text, toolCalls, usage } = asRecord(result);
    // The text of a chat call may come in an object. Any other object is the answer itself.
    const isChatResult = Array.isArray(toolCalls) || (this.request.messages !== undefined && typeof text === 'string');
    this.response = asText(isChatResult ? text : result);
    if (isChatResult) this.noteReturned({ toolCalls, usage });
    this.#durationMs = performance.now() - this.#startedAt;
    this.#fields = undefined;
  }

  fail(error: unknown): void {
    this.#thrown = describe(error);
    this.#durationMs = performance.now() - this.#startedAt;
  }

  endStream(finishReason: unknown, error?: string): void {
    this.#finishReason = finishReason;
    this.#streamError = error ?? (finishReason === 'error' ? "The model's stream ended with an error" : undefined);
  }

  noteAnnounced(tokens: unknown): void {
    this.#announcedUsage = addUsage(this.#announcedUsage, usageOf(tokens));
  }

  noteReturned({ usage, toolCalls }: { usage?: unknown; toolCalls?: unknown }): void {
    this.#returnedUsage = usageOf(usage) ?? this.#returnedUsage;
    if (Array.isArray(toolCalls) && toolCalls.length) this.#toolCalls = snapshot(toolCalls);
  }

  get error(): string | undefined {
    if (this.response === CAUGHT_ERROR) return "The model plugin caught an error; the agent's log has the cause";
    const endedEmpty = this.isStreamed && this.response === '' && !this.#toolCalls;
    const fault = this.#streamError ?? this.#thrown;
    if (fault || endedEmpty) return this.printedError ?? fault ?? "The model's stream ended without any text";
    // A stream that broke off keeps the text that had come, and ends for no known reason.
    return this.#finishReason === 'unknown' || this.#finishReason === 'other' ? this.printedError : undefined;
  }

  /** Returns the response's fields, read as the runtime reads them. */
  get fields(): Fields {
    return (this.#fields ??= this.response ? version.read(this.response) : {});
  }

  wrote(reply: string): boolean {
    const response = this.response ?? '';
    return (
      response.includes(reply) ||
      response.includes(JSON.stringify(reply)) ||
      (reply.includes(response.trim()) && 2 * response.trim().length > reply.length) ||
      (response.includes('</text>') && this.fields.text === reply)
    );
  }

  toWire(purpose: Purpose, parentStepId?: string): WireCall {
    return {
      purpose,
      model: this.model ?? this.modelType,
      modelType: this.modelType,
      parentStepId,
      ...this.request,
      response: this.response,
      toolCalls: this.#toolCalls,
      timestamp: this.#timestamp,
      durationMs: this.#durationMs,
      // Some model plugins announce a stream's usage as well as returning it.
      usage: this.#returnedUsage ?? this.#announcedUsage,
      error: this.error,
    };
  }
}

/** Gives each call its final purpose. Only the replies show that an action's call, or a summary, wrote one of them. */
export function callsToWire(
  calls: ModelCall[],
  replies: string[],
  parents: Map<ModelCall, string | undefined>,
): WireCall[] {
  const purposeOf = (call: ModelCall): Purpose => {
    const { purpose, caller } = call;
    const isStep = purpose === 'plan' && ['actions', 'action', 'isFinish'].some((name) => name in call.fields);
    if (isStep || caller === 'aside' || purpose === 'decide' || purpose === 'reply') return purpose;
    // The message service's other calls may repeat a draft that they were shown.
    const isOwn = (reply: string): boolean =>
      caller === 'action' || purpose === 'plan' || !calls.some((each) => each.purpose !== 'other' && each.wrote(reply));
    return replies.some((reply) => call.wrote(reply) && isOwn(reply)) ? 'reply' : purpose;
  };
  return calls.map((call) => call.toWire(purposeOf(call), parents.get(call)));
}
