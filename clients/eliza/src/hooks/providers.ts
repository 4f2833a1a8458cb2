/** Watches each run of each provider. */
import type { IAgentRuntime, Memory, Provider, ProviderResult } from '@elizaos/core';
import { entryOf, type ProviderRun } from '../capture/entries.js';
import { Recorder } from '../capture/recorder.js';
import { asText } from '../capture/snapshot.js';
import { asId } from '../capture/turn.js';
import { describe } from '../log.js';
import { version } from '../versions/current.js';
import { scopeOf, scopes } from './scope.js';
import { observe, wrapEach, type Around } from './wrapping.js';

/** Runs on every composeState, since providers may be registered at any time. */
export function wrapProviders({ runtime, keep }: Recorder): void {
  if (keep) wrapEach(runtime.providers, 'get', aroundProvider);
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
      const durationMs = performance.now() - startedAt;
      const handOn = (text: string): string => version.handedOn(text, runtime);
      const run = { providerName: provider.name, startedAt, durationMs, handOn, ...outcome };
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
