/**
 * This file holds every place where the plugin attaches to elizaOS 1.7, which has no public hook that gives exact data.
 * An AsyncLocalStorage ties each provider run and model call to its turn.
 */
import { AsyncLocalStorage } from 'node:async_hooks';
import {
  EventType,
  type Content,
  type IAgentRuntime,
  type Memory,
  type MessageProcessingOptions,
  type MessageProcessingResult,
  type Provider,
  type ProviderResult,
  type Room,
} from '@elizaos/core';
import { describe } from '../log.js';
import { isModelCall, ModelCall, type Caller } from './calls.js';
import { entryOf, type ProviderRun } from './entries.js';
import { Recorder } from './recorder.js';
import { asText } from './snapshot.js';
import { asId, replyOf, type Turn } from './turn.js';
import { isWrapped, observe, wrap, wrapperFor, type Around, type Method } from './wrapping.js';

interface Scope {
  recorder: Recorder;
  turn: Turn;
  caller: Caller;
  call?: ModelCall;
  provider?: Provider;
}

const scopes = new AsyncLocalStorage<Scope | undefined>();
const attached = new WeakSet<IAgentRuntime>();

/** Returns the scope of the turn that this code runs in, if that turn is this agent's and is still going. */
function scopeOf(runtime: unknown): Scope | undefined {
  const scope = scopes.getStore();
  return scope && scope.recorder.runtime === runtime && scope.turn.listening ? scope : undefined;
}

export const currentTurn = (runtime: IAgentRuntime): Turn | undefined => scopeOf(runtime)?.turn;

export function attach(runtime: IAgentRuntime): Recorder {
  const recorder = Recorder.of(runtime);
  if (attached.has(runtime)) return recorder;
  attached.add(runtime);
  const inTurn = (name: string, around: (scope: Scope, proceed: () => unknown, args: unknown[]) => unknown): void => {
    wrap(runtime, name, (proceed, args) => {
      const scope = scopeOf(runtime);
      return scope ? around(scope, proceed, args) : proceed();
    });
  };
  recorder.log.guard(() => {
    watchMessageService(runtime);
    wrap(runtime, 'composeState', (proceed) => {
      recorder.log.guard(() => wrapProviders(recorder));
      return proceed();
    });
    inTurn('useModel', aroundModel);
    inTurn('getRoom', aroundGetRoom);
    inTurn('emitEvent', (scope, proceed, [event, payload]) => {
      recorder.log.guard(() => noteEvent(scope, event, payload as EventFields));
      return scopes.run({ ...scope, caller: 'aside' }, proceed);
    });
    inTurn('processActions', (scope, proceed) => scopes.run({ ...scope, caller: 'action' }, proceed));
    inTurn('evaluate', (scope, proceed) => {
      scope.turn.evaluating ||= scope.caller === 'service';
      return scopes.run({ ...scope, caller: 'aside' }, proceed);
    });
  });
  return recorder;
}

/** Wraps the message service whenever it is set. It is still null during init(), and a plugin may replace it later. */
function watchMessageService(runtime: IAgentRuntime): void {
  let service: IAgentRuntime['messageService'];
  const set = (next: typeof service): void => {
    service = next;
    if (next) wrap(next, 'handleMessage', aroundMessage);
  };
  set(runtime.messageService);
  Object.defineProperty(runtime, 'messageService', { get: () => service, set, enumerable: true, configurable: true });
}

const aroundMessage: Around = (proceed, args) => {
  const [runtime, message, callback, options] = args as [IAgentRuntime, Memory, Method?, MessageProcessingOptions?];
  const recorder = Recorder.find(runtime);
  const outer = scopeOf(runtime);
  // A custom service may hand the message on to the one that it replaced.
  const handedOn = outer?.caller === 'service' && (!message?.id || asId(message.id) === outer.turn.id);
  if (!recorder || handedOn) return proceed();
  const turn = recorder.log.guard(() => recorder.begin(message));
  if (!turn) return scopes.run(undefined, proceed);

  const scope: Scope = { recorder, turn, caller: 'service' };
  const passed = [...args];
  if (typeof callback === 'function') passed[2] = wrapperFor(callback, aroundCallback(scope));
  if (options?.onStreamChunk) {
    const onStreamChunk = wrapperFor(options.onStreamChunk as Method, (stream, [chunk]) => {
      turn.streamed += asText(chunk);
      return stream();
    });
    passed[3] = { ...options, onStreamChunk };
  }
  return observe(
    recorder.log,
    () => scopes.run(scope, () => proceed(passed)),
    (result) => {
      turn.succeed(result as MessageProcessingResult | undefined, typeof callback === 'function');
      recorder.end(turn);
    },
    (error) => {
      turn.fail(error);
      recorder.end(turn);
    },
  );
};

/** Only the callback sees everything that is sent. A reply counts once the connector has taken it without an error. */
function aroundCallback(scope: Scope): Around {
  const { recorder, turn } = scope;
  return (proceed, [content]) => {
    const reply = recorder.log.guard(() => replyOf(content as Content));
    return observe(
      recorder.log,
      () => scopes.run({ ...scope, caller: 'aside' }, proceed),
      () => {
        if (reply) turn.replies.push(reply);
        recorder.changed(turn);
      },
    );
  };
}

function aroundModel(scope: Scope, proceed: () => unknown, [type, params]: unknown[]): unknown {
  const { recorder, turn, caller } = scope;
  const call = recorder.log.guard(() => {
    if (!isModelCall(String(type))) return undefined;
    return new ModelCall(String(type), params, caller, turn.executedActions.at(-1), recorder.runtime.character.system);
  });
  const run = (): unknown => scopes.run({ ...scope, caller: 'aside', call }, proceed);
  if (!call) return run();
  turn.addCall(call);
  const failed = (error: unknown): void => {
    call.fail(error);
    recorder.changed(turn);
  };
  const answered = (response: unknown): void => {
    const stream = response as { textStream?: unknown; text?: unknown } | null | undefined;
    // Only the caller may read the stream. Its `text` resolves once the caller has done so.
    if (stream?.textStream) return void Promise.resolve(stream.text).then(answered).catch(failed);
    call.succeed(response);
    recorder.changed(turn);
  };
  return observe(recorder.log, run, answered, failed);
}

/** Takes the room's name from the runtime's own lookup, which saves a query because every turn loads its room. */
function aroundGetRoom({ recorder, turn }: Scope, proceed: () => unknown, [roomId]: unknown[]): unknown {
  if (turn.room || roomId !== turn.roomId) return proceed();
  return observe(recorder.log, proceed, (room) => {
    if (room) turn.room = { name: (room as Room).name, source: (room as Room).source };
  });
}

interface EventFields {
  tokens?: { prompt?: unknown; completion?: unknown };
  content?: { actions?: unknown[]; actionStatus?: string; actionResult?: { error?: unknown } | null };
}

function noteEvent({ recorder, turn, caller, call }: Scope, event: unknown, payload?: EventFields): void {
  const { tokens, content } = payload ?? {};
  const events: unknown[] = [event].flat();
  if (events.includes(EventType.MODEL_USED) && call && tokens) {
    call.addUsage(tokens.prompt, tokens.completion);
    recorder.changed(turn);
  } else if (events.includes(EventType.ACTION_STARTED) && caller === 'action') {
    turn.executedActions.push(asText(content?.actions?.[0]));
  } else if (events.includes(EventType.ACTION_COMPLETED) && content?.actionStatus === 'failed') {
    const error = content.actionResult?.error;
    if (error) turn.actionError = `${asText(content.actions?.[0])}: ${describe(error)}`;
  } else if (events.includes(EventType.RUN_ENDED) && caller === 'service' && turn.hasEnded) {
    turn.listening = false;
    recorder.changed(turn);
  }
}

/** Runs on every composeState, since providers may be registered at any time. */
function wrapProviders({ runtime, keep }: Recorder): void {
  if (!keep) return;
  runtime.providers.forEach((provider, index) => {
    if (isWrapped(provider.get) || wrap(provider, 'get', aroundProvider(provider))) return;
    // A frozen provider cannot be changed, so an object that inherits from it takes its place.
    const get = wrapperFor(provider.get.bind(provider) as Method, aroundProvider(provider));
    runtime.providers[index] = Object.create(provider, { get: { value: get } }) as Provider;
  });
}

/** Agents in one process share provider objects, so the wrapper finds its agent from the arguments. */
function aroundProvider(provider: Provider): Around {
  return (proceed, args) => {
    const [runtime, message] = args as [IAgentRuntime, Memory | undefined];
    const recorder = Recorder.find(runtime);
    const keep = recorder?.keep;
    const scope = scopeOf(runtime);
    // If another plugin has wrapped our wrapper, we have wrapped theirs too, so one run passes through here twice.
    if (!recorder || !keep || (scope ? scope.provider === provider : recorder.isStopped)) return proceed();

    const startedAt = performance.now();
    const note = (outcome: Pick<ProviderRun, 'result' | 'error'>): void => {
      const run = { providerName: provider.name, startedAt, durationMs: performance.now() - startedAt, ...outcome };
      if (!scope) return void keep(entryOf(run, asId(message?.id) ?? runtime.agentId));
      const { turn } = scope;
      turn.entries.add(run, turn.id, keep);
      if (provider.name === 'ENTITIES' && message?.entityId === turn.entityId) {
        turn.entityName ??= asText(outcome.result?.data?.senderName) || undefined;
      }
      if (!turn.listening) recorder.changed(turn);
    };
    return observe(
      recorder.log,
      () => (scope ? scopes.run({ ...scope, caller: 'aside', provider }, proceed) : proceed()),
      (result) => note({ result: result as ProviderResult }),
      (error) => note({ error: describe(error) }),
    );
  };
}
