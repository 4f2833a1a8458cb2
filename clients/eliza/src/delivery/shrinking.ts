/** Makes a turn that is too large to send smaller, and marks what it lost. */
import type { WireTurn } from './wire.js';

const TEXT_LIMITS = [1_000_000, 100_000, 10_000, 1_000, 200];
const LEFT_OUT = { '[left out]': 'the turn was too large to send' };

/** Returns the turn cut to fit, or undefined if it cannot be. Mask it first, so that no cut leaves half a secret. */
export function shrink(json: Buffer, maxBytes: number): Buffer | undefined {
  const turn = JSON.parse(json.toString()) as WireTurn;
  turn.tags = [...new Set([...(turn.tags ?? []), 'cut'])];
  for (const { output } of turn.providerEntries ?? []) {
    output.values &&= LEFT_OUT;
    output.data &&= LEFT_OUT;
  }
  const smaller = withShorterTexts(turn, maxBytes);
  if (smaller) return smaller;
  // Arguments say what the agent did, so they go last.
  for (const entry of turn.providerEntries ?? []) entry.arguments &&= LEFT_OUT;
  return withShorterTexts(turn, maxBytes);
}

function withShorterTexts(turn: WireTurn, maxBytes: number): Buffer | undefined {
  for (const limit of [Infinity, ...TEXT_LIMITS]) {
    const smaller = JSON.stringify(turn, (_, value: unknown) =>
      typeof value === 'string' ? cut(value, limit) : value,
    );
    if (Buffer.byteLength(smaller) <= maxBytes) return Buffer.from(smaller);
  }
  return undefined;
}

/** Cuts from the middle and keeps the end, since that is where a prompt has its question. */
function cut(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const head = text.slice(0, limit * 0.75).replace(/[\ud800-\udbff]$/, '');
  const tail = text.slice(-limit * 0.25).replace(/^[\udc00-\udfff]/, '');
  // A turn may be shrunk twice; the first mark has the original size.
  const mark = /…\[cut from [\d,]+ characters\]…/.exec(text)?.[0];
  return head + (mark ?? `…[cut from ${text.length.toLocaleString('en-US')} characters]…`) + tail;
}
