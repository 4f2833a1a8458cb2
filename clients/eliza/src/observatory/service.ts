import { Service, type IAgentRuntime, type UUID } from '@elizaos/core';
import { measure } from '../capture/entries.js';
import { Recorder } from '../capture/recorder.js';
import { asText } from '../capture/snapshot.js';
import { asId } from '../capture/turn.js';
import { attach } from '../hooks/attach.js';
import { currentTurn } from '../hooks/scope.js';
import { describe, Log } from '../log.js';
import { DEFAULT_MAX_ENTRIES } from '../settings.js';
import type { EnhancedData, ObservatoryConfig, ObservatorySummary, ProviderEnhancer, ProviderEntry } from '../types.js';
import { copy } from './copying.js';
import { summarize } from './summary.js';

/** These were registered before their agent's service had started. */
const earlyEnhancers = new WeakMap<IAgentRuntime, ProviderEnhancer[]>();
const services = new WeakMap<IAgentRuntime, ObservatoryService>();

/** A window of this agent's latest provider entries, in memory. Lists are newest first. */
export class ObservatoryService extends Service {
  static override serviceType = 'observatory';
  capabilityDescription = 'Records what each provider gives the agent, and sends its turns to an Observatory server';

  readonly #enhancers = new Map<string, ProviderEnhancer>();
  readonly #maxEntries: number;
  readonly #verbose: boolean;
  readonly #log: Log;
  #entries: ProviderEntry[] = [];

  constructor(runtimeOrConfig?: IAgentRuntime | ObservatoryConfig, config?: ObservatoryConfig) {
    const runtime = runtimeOrConfig && 'agentId' in runtimeOrConfig ? runtimeOrConfig : undefined;
    super(runtime);
    const given = config ?? (runtime ? Recorder.of(runtime).settings : (runtimeOrConfig as ObservatoryConfig));
    const { maxEntries = DEFAULT_MAX_ENTRIES, verbose = false } = given ?? {};
    this.#log = new Log(runtime);
    const valid = Number.isInteger(maxEntries) && maxEntries >= 0;
    if (!valid) this.#log.warn(`maxEntries must be a whole number, not ${maxEntries}. Using ${DEFAULT_MAX_ENTRIES}.`);
    this.#maxEntries = valid ? maxEntries || Infinity : DEFAULT_MAX_ENTRIES;
    this.#verbose = verbose;
  }

  static override async start(runtime: IAgentRuntime): Promise<ObservatoryService> {
    const service = new this(runtime);
    services.set(runtime, service);
    for (const enhancer of earlyEnhancers.get(runtime) ?? []) service.registerEnhancer(enhancer);
    const recorder = attach(runtime);
    recorder.keep = (entry) => service.#keep(entry);
    recorder.start();
    return service;
  }

  static override async stop(runtime: IAgentRuntime): Promise<void> {
    await Recorder.find(runtime)?.stop();
  }

  async stop(): Promise<void> {
    await ObservatoryService.stop(this.runtime);
  }

  /**
   * Adds an entry by hand; providers are recorded without this.
   * An entry added during its turn goes to the server with that turn.
   */
  recordProviderOutput(entry: ProviderEntry): void {
    if (typeof entry?.providerName !== 'string' || !entry.providerName) {
      return this.#log.once('entry', 'recordProviderOutput needs an entry with a providerName.');
    }
    this.#log.guard(() => {
      const { providerName, output, error, interactionId } = entry;
      // Open turns of different rooms may have the same id.
      const current = currentTurn(this.runtime);
      const turn = current?.id === asId(interactionId) ? current : Recorder.find(this.runtime)?.openTurn(interactionId);
      if (!turn) return this.#keep(entry);
      const run = { providerName, startedAt: performance.now(), result: output, error };
      turn.entries.add(run, turn.id, () => this.#keep(entry));
    });
  }

  registerEnhancer(enhancer: ProviderEnhancer): void {
    if (typeof enhancer?.providerName === 'string' && typeof enhancer.enhance === 'function') {
      this.#enhancers.set(enhancer.providerName, enhancer);
    } else {
      this.#log.warn('An enhancer needs a providerName and an enhance function; this one is ignored.');
    }
  }

  unregisterEnhancer(providerName: string): boolean {
    return this.#enhancers.delete(providerName);
  }

  hasEnhancer(providerName: string): boolean {
    return this.#enhancers.has(providerName);
  }

  getEntries(limit?: number): ProviderEntry[] {
    return this.#newest(() => true, limit);
  }

  getEntriesByProvider(providerName: string, limit?: number): ProviderEntry[] {
    return this.#newest((entry) => entry.providerName === providerName, limit);
  }

  getEnhancedEntries(limit?: number): ProviderEntry[] {
    return this.#newest((entry) => entry.enhanced !== undefined, limit);
  }

  getEntriesByInteraction(interactionId: UUID): ProviderEntry[] {
    const wanted = asText(interactionId).toLowerCase();
    return this.#newest((entry) => asText(entry.interactionId).toLowerCase() === wanted);
  }

  getLatestEntry(providerName: string): ProviderEntry | undefined {
    return this.#entries.findLast((entry) => entry.providerName === providerName);
  }

  getSummary(): ObservatorySummary {
    return summarize(this.#entries);
  }

  getTotalTokens(): number {
    return this.getSummary().totalTokens;
  }

  getProviderCount(): number {
    return this.getSummary().providerCount;
  }

  /** Empties this window only. Enhancers stay, and so does all that the server has. */
  clear(): void {
    this.#entries = [];
  }

  #newest(matches: (entry: ProviderEntry) => boolean, limit = Infinity): ProviderEntry[] {
    return this.#entries.filter(matches).reverse().slice(0, Math.max(limit, 0));
  }

  #keep(given: ProviderEntry): ProviderEntry {
    const { text, textLength, tokensEstimate, values = {}, data = {} } = given.output ?? {};
    const measured = textLength === undefined || tokensEstimate === undefined ? measure(asText(text)) : given.output;
    const entry: ProviderEntry = {
      ...given,
      timestamp: given.timestamp ?? Date.now(),
      // `data` stays the provider's own object: copying every embedding in it would cost more than all else here.
      output: { ...measured, tokensEstimate: tokensEstimate ?? measured.tokensEstimate, values: copy(values), data },
    };
    const enhanced = entry.enhanced ?? this.#enhance(entry);
    if (enhanced) entry.enhanced = enhanced;
    this.#entries.push(entry);
    if (this.#entries.length > this.#maxEntries) this.#entries.shift();
    if (this.#verbose) {
      this.#log.info(
        `Recorded ${entry.providerName} (${entry.output.tokensEstimate} tokens) in ${entry.interactionId}`,
      );
    }
    return entry;
  }

  #enhance(entry: ProviderEntry): EnhancedData | undefined {
    const enhancer = this.#enhancers.get(entry.providerName);
    if (!enhancer || entry.error !== undefined) return undefined;
    let fault: string;
    try {
      const result: unknown = enhancer.enhance(copy(entry), this.runtime);
      if (result === undefined || result === null) return undefined;
      if (typeof (result as EnhancedData).description === 'string') return copy(result as EnhancedData);
      if (result instanceof Promise) result.catch(() => undefined);
      fault = result instanceof Promise ? 'must not be async' : 'returned no description';
    } catch (error) {
      fault = `threw: ${describe(error)}`;
    }
    this.#log.once(entry.providerName, `The enhancer of ${entry.providerName} ${fault}. The entry is kept without it.`);
    return undefined;
  }
}

/**
 * Registers an enhancer, even from a plugin's init(), where the service does not exist yet.
 * Without observatoryPlugin it does nothing.
 */
export function registerEnhancer(runtime: IAgentRuntime, enhancer: ProviderEnhancer): void {
  const running = runtime.getService<ObservatoryService>(ObservatoryService.serviceType) ?? services.get(runtime);
  if (running) running.registerEnhancer(enhancer);
  else earlyEnhancers.set(runtime, [...(earlyEnhancers.get(runtime) ?? []), enhancer]);
}
