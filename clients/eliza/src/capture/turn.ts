/** One incoming message, and all that the agent has done about it so far. */
import { randomUUID } from 'node:crypto';
import { stringToUuid, type Content, type Memory, type MessageProcessingResult, type UUID } from '@elizaos/core';
import { withShared } from '../delivery/sharing.js';
import type { WireTurn } from '../delivery/wire.js';
import { describe } from '../log.js';
import type { TurnStatus } from '../types.js';
import { version } from '../versions/current.js';
import { TurnActions } from './actions.js';
import { callsToWire, type ModelCall } from './calls.js';
import { TurnEntries } from './entries.js';
import { choseToAnswer, reasoningOf } from './reasoning.js';
import { asText } from './snapshot.js';

// The server keeps no more than this of one turn.
const MAX_CALLS = 2_000;
const TIMEOUT_MESSAGE = 'Run exceeded timeout';
const UNREADABLE = "The runtime could not read the model's answer";
const ID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

export interface Reply {
  text: string;
  hasAttachments: boolean;
  /** This is set if the connector was seen to fail, though it threw nothing. */
  sendError?: string;
}

export class Turn {
  readonly timestamp = Date.now();
  readonly entityId?: UUID;
  readonly roomId?: UUID;
  readonly entries: TurnEntries;
  readonly calls: ModelCall[] = [];
  readonly actions = new TurnActions();
  readonly replies: Reply[] = [];
  /** The connector took these without an error, but did not send them. */
  readonly undelivered: Reply[] = [];
  streamed = '';
  entityName?: string;
  room?: { name?: string; source?: string };
  /** This is true once the evaluators have begun. */
  evaluating = false;
  /** This is true once a newer message has arrived in the room. */
  overtaken = false;
  /** This turns false when the run is over, because timers and services started in a turn keep its context for ever. */
  listening = true;
  queuedAsFinished = false;

  readonly #startedAt = performance.now();
  readonly #question: string;
  readonly #plansRun: Content[] = [];
  #id?: UUID;
  #end?: { durationMs: number; error?: string; content?: Content | null; didRespond?: boolean; mode?: string };

  constructor(
    private readonly message: Memory,
    captureData: boolean,
  ) {
    this.entityId = asId(message.entityId);
    this.roomId = asId(message.roomId);
    this.#question = asText(message.content?.text);
    this.entityName = asText((message.metadata as { entityName?: unknown } | undefined)?.entityName) || undefined;
    this.entries = new TurnEntries(this.timestamp, captureData);
  }

  /** Reads the id as late as possible, since the runtime gives an id to a message that has none. */
  get id(): UUID {
    return (this.#id ??= asId(this.message.id) ?? randomUUID());
  }

  get source(): string | undefined {
    return asText(this.message.content?.source) || this.room?.source;
  }

  /** This is true once the agent has finished replying, and only evaluators keep the turn open. */
  get isAnswered(): boolean {
    return this.evaluating && (!version.repliesLast || this.replies.length > 0);
  }

  get hasEnded(): boolean {
    return this.#end !== undefined;
  }

  addCall(call: ModelCall): void {
    call.duringStepId = this.actions.runningStepId;
    // The last call holds the reply, so past the limit it takes the place of the one before.
    this.calls.splice(MAX_CALLS - 1, 1, call);
  }

  notePlansRun(responses: Memory[]): void {
    if (version.revisesPlans) this.#plansRun.push(...responses.map(({ content }) => content));
  }

  succeed(result: Partial<MessageProcessingResult> | undefined, hasCallback: boolean): void {
    const { responseContent: content, didRespond, mode } = result ?? {};
    this.#end = { durationMs: this.#elapsed(), content: content && { ...content }, didRespond, mode };
    this.listening = false;
    // Without a callback, the caller takes the reply from the result.
    const returned = mode === 'actions' ? (content?.actionCallbacks as Content | undefined) : content;
    if (!hasCallback && returned) this.replies.push(replyOf(returned));
  }

  fail(error: unknown): void {
    this.#end = { durationMs: this.#elapsed(), error: describe(error) };
    // A timed-out run goes on, and may still reply.
    this.listening &&= this.#end.error === TIMEOUT_MESSAGE;
  }

  /** Ends a turn that the process is leaving behind. */
  cutOff(): void {
    const done = this.isAnswered || this.#hasDelivered();
    this.#end ??= { durationMs: this.#elapsed(), error: done ? undefined : 'The agent was stopped during this turn' };
  }

  /** `asFinished` is for a turn that only its evaluators keep open. */
  toWire({ detailed, asFinished }: { detailed: boolean; asFinished: boolean }): WireTurn {
    const delivered = this.replies.flatMap(({ text }) => text || []);
    const texts = delivered.length || !this.streamed ? delivered : [this.streamed];
    const { status, error } = this.#end || asFinished ? this.#outcome() : { status: 'running' as const };
    const reasoning = reasoningOf(this.calls, this.#plansRun, this.#end?.content);
    const tags = [this.#wasSuperseded() && 'superseded', this.undelivered.length > 0 && 'undelivered'];
    const written = [...texts, ...this.undelivered.map(({ text }) => text)];
    // For a lone REPLY the runtime sends the plan's text itself, and announces no action.
    const sentPlan = delivered.length > 0 && !this.actions.names.length && /^REPLY$/i.test(reasoning.actions.join());
    return {
      interactionId: this.id,
      entityId: this.entityId,
      entityName: this.entityName,
      roomId: this.roomId,
      roomName: this.room?.name,
      source: this.source,
      timestamp: this.timestamp,
      durationMs: this.#end?.durationMs,
      status,
      error,
      questionText: this.#question,
      ...reasoning,
      responseText: texts.join('\n\n'),
      executedActions: sentPlan ? ['REPLY'] : this.actions.names,
      tags: tags.some(Boolean) ? tags.filter((tag) => tag !== false) : undefined,
      ...(detailed ? this.#details(written) : {}),
    };
  }

  #details(written: string[]): Pick<WireTurn, 'providerEntries' | 'modelCalls' | 'shared'> {
    const { entries, parents } = this.actions.toWire(this.calls, { question: this.#question, said: written });
    return {
      providerEntries: [...this.entries.toWire(), ...entries],
      ...withShared(callsToWire(this.calls, written, parents)),
    };
  }

  #outcome(): { status: TurnStatus; error?: string } {
    const { error: thrown, content, didRespond, mode } = this.#end ?? {};
    if (thrown) return { status: thrown === TIMEOUT_MESSAGE ? 'timeout' : 'failed', error: thrown };
    if (content && version.isApology(content)) {
      const lastPlan = this.calls.findLast((call) => call.purpose === 'plan');
      return { status: 'failed', error: lastPlan ? (lastPlan.error ?? UNREADABLE) : content.thought };
    }
    const cause = this.undelivered.at(-1)?.sendError ?? "the agent's log has the cause";
    const unsent = this.undelivered.length ? `The ${this.source} connector did not send a reply; ${cause}` : undefined;
    if (this.#hasDelivered()) return { status: 'responded', error: unsent };
    // A failed stream throws nothing, so the runtime goes on as if the model had chosen to say nothing.
    const lastCall = this.calls.findLast((call) => call.purpose !== 'other' || call.caller === 'action');
    if (this.streamed && !unsent && !lastCall?.error) return { status: 'responded' };
    // REPLY and other actions catch their errors, and the run then counts as completed.
    const error = unsent ?? this.actions.error ?? lastCall?.error;
    if (error) return { status: 'failed', error };
    if (this.actions.hasActed) return { status: 'acted' };
    const wantedToAnswer = lastCall?.purpose === 'decide' && choseToAnswer(lastCall.fields.action);
    if (wantedToAnswer) return { status: 'silent', error: "The runtime overruled the model's decision to answer" };
    return { status: 'silent', error: didRespond && mode === 'none' ? UNREADABLE : undefined };
  }

  #hasDelivered(): boolean {
    return this.replies.some((reply) => reply.text || reply.hasAttachments);
  }

  /** The runtime announces nothing when it discards a response; it only returns early. */
  #wasSuperseded(): boolean {
    return this.overtaken && this.#end?.didRespond === false && !this.evaluating && this.calls.length > 0;
  }

  #elapsed(): number {
    return performance.now() - this.#startedAt;
  }
}

export function replyOf(content: Content | undefined): Reply {
  return { text: asText(content?.text), hasAttachments: Boolean(content?.attachments?.length) };
}

/** A message's id alone may be shared, because Telegram numbers its messages afresh in each chat. */
export const keyOf = (id: unknown, roomId: unknown): string => `${asId(id)}_${asId(roomId) ?? 'no-room'}`;

/** Returns the value as a UUID, hashing it if need be, because some connectors pass their platform's own ids. */
export function asId(value: unknown): UUID | undefined {
  const text = asText(value);
  if (!text) return undefined;
  return ID.test(text) ? (text.toLowerCase() as UUID) : stringToUuid(text);
}
