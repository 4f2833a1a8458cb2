import type { InfluenceAspect, ObservatorySummary, ProviderEntry } from '../types.js';

const ASPECTS: InfluenceAspect[] = ['tone', 'knowledge', 'behavior', 'personality', 'memory', 'reasoning'];

/** Returns totals in the same shape as the server's `GET /summary`. */
export function summarize(entries: ProviderEntry[]): ObservatorySummary {
  const rows = new Map<string, ObservatorySummary['providers'][number]>();
  for (const { providerName, output, enhanced } of entries) {
    const row = rows.get(providerName) ?? { providerName, entries: 0, enhancedEntries: 0, tokens: 0 };
    row.entries += 1;
    row.enhancedEntries += enhanced ? 1 : 0;
    row.tokens += output.tokensEstimate;
    rows.set(providerName, row);
  }
  const providers = [...rows.values()].sort(
    (a, b) => b.tokens - a.tokens || (a.providerName < b.providerName ? -1 : 1),
  );
  return {
    totalEntries: entries.length,
    enhancedEntries: providers.reduce((sum, row) => sum + row.enhancedEntries, 0),
    totalTokens: providers.reduce((sum, row) => sum + row.tokens, 0),
    providerCount: providers.length,
    providers,
    aspects: ASPECTS.map((aspect) => ({
      aspect,
      entries: entries.filter((entry) => claims(entry, aspect)).length,
    })).filter((row) => row.entries > 0),
  };
}

function claims({ enhanced }: ProviderEntry, aspect: InfluenceAspect): boolean {
  return Array.isArray(enhanced?.influences) && enhanced.influences.some((claim) => claim?.aspect === aspect);
}
