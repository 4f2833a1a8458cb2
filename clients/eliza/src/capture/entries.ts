/** Collects the provider runs of one turn into an entry for each distinct output. */
import { isDeepStrictEqual } from 'node:util';
import type { ProviderResult, UUID } from '@elizaos/core';
import type { WireEntry } from '../delivery/wire.js';
import { describe } from '../log.js';
import type { ProviderEntry } from '../types.js';
import { asText, snapshot, snapshotRecord } from './snapshot.js';

// The server keeps no more than this of one turn.
const MAX_ENTRIES = 1000;

export interface ProviderRun {
  providerName: string;
  /** Entries are sorted by this, because providers start in the order of their positions but finish in any order. */
  startedAt: number;
  durationMs?: number;
  result?: ProviderResult | null;
  error?: string;
  /** Changes the text as the runtime will, so that it can be found in the prompt. */
  handOn?: (text: string) => string;
}

/** Puts an entry into the service's window, and returns it as enhanced. */
export type Keep = (entry: ProviderEntry) => ProviderEntry;

export class TurnEntries {
  readonly #entries: { startedAt: number; wire: WireEntry }[] = [];

  constructor(
    private readonly timestamp: number,
    private readonly captureData: boolean,
  ) {}

  add(run: ProviderRun, interactionId: UUID, keep: Keep): void {
    const { providerName, startedAt, durationMs, error } = run;
    const text = asText(field(run, 'text'));
    const output = {
      text: run.handOn?.(text) ?? text,
      values: snapshotRecord(field(run, 'values')),
      data: this.captureData ? snapshotRecord(field(run, 'data')) : undefined,
    };
    const same = this.#entries.find(
      ({ wire }) =>
        wire.providerName === providerName &&
        wire.error === error &&
        wire.output.text === output.text &&
        isDeepStrictEqual(wire.output, output),
    )?.wire;
    if (same) {
      same.runs += 1;
      same.durationMs = (same.durationMs ?? 0) + (durationMs ?? 0);
    } else if (this.#entries.length < MAX_ENTRIES) {
      const enhanced = snapshot(keep(entryOf(run, interactionId)).enhanced);
      const wire = { providerName, timestamp: this.timestamp, output, runs: 1, durationMs, error, enhanced };
      this.#entries.push({ startedAt, wire });
    }
  }

  toWire(): WireEntry[] {
    return this.#entries.toSorted((a, b) => a.startedAt - b.startedAt).map(({ wire }) => wire);
  }
}

export function entryOf(run: ProviderRun, interactionId: UUID): ProviderEntry {
  return {
    providerName: run.providerName,
    timestamp: Date.now(),
    interactionId,
    output: {
      ...measure(asText(field(run, 'text'))),
      values: (field(run, 'values') ?? {}) as Record<string, unknown>,
      data: (field(run, 'data') ?? {}) as Record<string, unknown>,
    },
    ...(run.error === undefined ? {} : { error: run.error }),
  };
}

/** Counts characters and tokens as the server does. */
export function measure(text: string): { text: string; textLength: number; tokensEstimate: number } {
  const pairs = text.match(/[\ud800-\udbff][\udc00-\udfff]/g)?.length ?? 0;
  return { text, textLength: text.length - pairs, tokensEstimate: Math.ceil(Buffer.byteLength(text) / 4) };
}

function field({ result }: ProviderRun, name: keyof ProviderResult): unknown {
  try {
    return result?.[name];
  } catch (error) {
    return `[unreadable: ${describe(error)}]`;
  }
}
