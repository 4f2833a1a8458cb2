/** Copies any value as plain JSON data, marking what JSON cannot hold. It neither throws nor changes the value. */
import { describe } from '../log.js';

const MAX_DEPTH = 40;
const MAX_ITEMS = 200_000;

interface Walk {
  ancestors: object[];
  itemsLeft: number;
}

export function snapshot(value: unknown): unknown {
  return attempt(() => value, { ancestors: [], itemsLeft: MAX_ITEMS });
}

/** Wraps anything but an object in one, because the server wants objects for `values` and `data`. */
export function snapshotRecord(value: unknown): Record<string, unknown> | undefined {
  const copy = snapshot(value);
  if (copy === undefined || copy === null) return undefined;
  return typeof copy === 'object' && !Array.isArray(copy) ? (copy as Record<string, unknown>) : { value: copy };
}

export function asText(value: unknown): string {
  const copy = typeof value === 'string' ? value : (snapshot(value) ?? '');
  return typeof copy === 'string' ? copy : JSON.stringify(copy);
}

function attempt(read: () => unknown, walk: Walk): unknown {
  try {
    return convert(read(), walk);
  } catch (error) {
    return `[unreadable: ${describe(error)}]`;
  }
}

function convert(value: unknown, walk: Walk): unknown {
  walk.itemsLeft -= 1;
  if (typeof value === 'number') return Number.isFinite(value) ? value : String(value);
  if (typeof value === 'bigint') return `[bigint ${value}]`;
  if (typeof value === 'function') return `[function ${value.name || 'anonymous'}]`;
  if (typeof value === 'symbol') return `[${value.toString()}]`;
  if (typeof value !== 'object' || value === null) return value;
  if (walk.ancestors.includes(value)) return '[circular]';
  if (walk.ancestors.length >= MAX_DEPTH) return '[too deep]';
  walk.ancestors.push(value);
  try {
    return convertObject(value, walk);
  } finally {
    walk.ancestors.pop();
  }
}

function convertObject(value: object, walk: Walk): unknown {
  if (Array.isArray(value) || value instanceof Set) return convertList(value, walk);
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return `[${value.byteLength} bytes]`;
  if (value instanceof Promise) return '[promise]';
  if (value instanceof Error) return `[${value.name}: ${value.message}]`;
  if (value instanceof RegExp) return String(value);
  if (value instanceof Map) {
    const named = [...value.keys()].every((key) => typeof key === 'string');
    return named ? convertFields(Object.fromEntries(value) as object, walk) : convertList(value, walk);
  }
  const json: unknown = 'toJSON' in value && typeof value.toJSON === 'function' ? value.toJSON.call(value) : value;
  return json === value ? convertFields(value, walk) : convert(json, walk);
}

function convertList(items: Iterable<unknown>, walk: Walk): unknown[] {
  const copy: unknown[] = [];
  for (const item of items) {
    if (walk.itemsLeft <= 0) return [...copy, '[too many items]'];
    copy.push(attempt(() => item, walk) ?? null);
  }
  return copy;
}

function convertFields(source: object, walk: Walk): Record<string, unknown> {
  const fields: [string, unknown][] = [];
  for (const key of Object.keys(source)) {
    const item = walk.itemsLeft > 0 ? attempt(() => source[key as keyof object], walk) : '[too many items]';
    if (item !== undefined) fields.push([key, item]);
    if (item === '[too many items]') break;
  }
  return Object.fromEntries(fields);
}
