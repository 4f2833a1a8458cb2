/** Attaches the plugin to a runtime by wrapping its methods, because no public hook of elizaOS gives exact data. */
import { EventType, type IAgentRuntime, type Memory, type Room } from '@elizaos/core';
import type { ActionResult } from '../capture/actions.js';
import { Recorder } from '../capture/recorder.js';
import { asText } from '../capture/snapshot.js';
import { asRecord } from '../models/requests.js';
import { wrapActions } from './actions.js';
import { watchMessageService } from './messages.js';
import { aroundModel } from './models.js';
import { wrapProviders } from './providers.js';
import { scopeOf, scopes, type Scope } from './scope.js';
import { watchSending } from './sending.js';
import { observe, wrap } from './wrapping.js';

const attached = new WeakSet<IAgentRuntime>();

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
    watchSending(runtime);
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
    inTurn('createMemory', (scope, proceed, [memory, table]) => {
      if (table === 'messages') scope.stored?.push(memory);
      return proceed();
    });
    // Only 2.x has these two.
    inTurn('dynamicPromptExecFromState', (scope, proceed, [request]) =>
      scopes.run({ ...scope, template: asText(asRecord(asRecord(request).params).prompt) }, proceed),
    );
    inTurn('applyPipelineHooks', (scope, proceed) => scopes.run({ ...scope, caller: 'aside' }, proceed));
    inTurn('processActions', (scope, proceed, [, responses]) => {
      recorder.log.guard(() => wrapActions(runtime));
      if (scope.caller === 'service') recorder.log.guard(() => scope.turn.notePlansRun(responses as Memory[]));
      return scopes.run({ ...scope, caller: 'action' }, proceed);
    });
    inTurn('evaluate', (scope, proceed) => {
      scope.turn.evaluating ||= scope.caller === 'service';
      return scopes.run({ ...scope, caller: 'aside' }, proceed);
    });
  });
  return recorder;
}

/** Takes the room's name from the runtime's own lookup, which saves a query because every turn loads its room. */
function aroundGetRoom({ recorder, turn }: Scope, proceed: () => unknown, [roomId]: unknown[]): unknown {
  if (turn.room || roomId !== turn.roomId) return proceed();
  return observe(recorder.log, proceed, (room) => {
    if (room) turn.room = { name: (room as Room).name, source: (room as Room).source };
  });
}

interface EventFields {
  tokens?: unknown;
  content?: { actions?: unknown[]; actionStatus?: string; actionResult?: ActionResult | null };
}

function noteEvent({ recorder, turn, caller, call }: Scope, event: unknown, payload?: EventFields): void {
  const { tokens, content } = payload ?? {};
  const events: unknown[] = [event].flat();
  if (events.includes(EventType.MODEL_USED) && call && tokens) {
    call.noteAnnounced(tokens);
    recorder.changed(turn);
  } else if (events.includes(EventType.ACTION_STARTED) && caller === 'action') {
    turn.actions.start(asText(content?.actions?.[0]));
  } else if (events.includes(EventType.ACTION_COMPLETED)) {
    turn.actions.end(asText(content?.actions?.[0]), content?.actionStatus === 'failed', content?.actionResult);
  } else if (events.includes(EventType.RUN_ENDED) && caller === 'service' && turn.hasEnded) {
    turn.listening = false;
    recorder.changed(turn);
  }
}
