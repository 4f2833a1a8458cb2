/** Watches each action's handler, because the runtime's events tell neither its parameters nor what it threw. */
import type { Action, IAgentRuntime, State } from '@elizaos/core';
import { snapshotRecord } from '../capture/snapshot.js';
import { asRecord } from '../models/requests.js';
import { version } from '../versions/current.js';
import { scopeOf } from './scope.js';
import { observe, wrapEach, type Around } from './wrapping.js';

/** Runs on every processActions, since actions may be registered at any time. */
export function wrapActions(runtime: IAgentRuntime): void {
  wrapEach(runtime.actions, 'handler', aroundHandler);
}

function aroundHandler(action: Action): Around {
  return (proceed, [runtime, , state, options]) => {
    const scope = scopeOf(runtime);
    // One action may call another's handler itself, and that is no step.
    if (!scope?.turn.actions.awaitsHandlerOf(action.name)) return proceed();
    const { recorder, turn } = scope;
    recorder.log.guard(() => {
      const plan = turn.calls.findLast((call) => call.purpose === 'plan')?.fields ?? {};
      const { given, declared } = version.planned(asRecord(action).parameters, state as State, asRecord(options), plan);
      // The handler may change the object that it is given.
      turn.actions.notePlanned({ given: snapshotRecord(given), declared });
    });
    const threw = (error: unknown): void => turn.actions.end(action.name, true, { error });
    return observe(recorder.log, proceed, () => undefined, threw);
  };
}
