/** Reads a model's answer as named values, in the forms that plugins ask for: an object, JSON, XML or TOON. */
import { parseJSONObjectFromText } from '@elizaos/core';
import { version } from '../versions/current.js';
import type { Fields } from '../versions/version.js';

/** The runtime's XML parser is slow on a long answer that is malformed. */
const MAX_CHARS = 100_000;
const MAX_DEPTH = 10;
const THINKING = /^\s*<think>[\s\S]*?<\/think>/;
const FENCED = /```\w*\n([\s\S]*?)```/;
const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"?|-?\d[\d.eE+-]*/g;
const LABEL = /<([\w-]+)>|^[ \t-]*(\w[\w-]*)[:[]/gm;
const ELEMENT = /\s*<([\w-]+)>([\s\S]*?)<\/\1>/gy;

/** Returns no fields for prose. `asked` is the text that the model was given. */
export function fieldsIn(response: string, asked: string): Fields {
  const answer = response.replace(THINKING, '').trim();
  const braced = answer.slice(answer.indexOf('{'), answer.lastIndexOf('}') + 1);
  const found = jsonIn(answer) ?? labelledIn(answer, asked) ?? jsonIn(FENCED.exec(answer)?.[1]) ?? jsonIn(braced);
  // The runtime's parser also takes JSON with small faults.
  return found ?? ((braced && parseJSONObjectFromText(answer)) || {});
}

function labelledIn(answer: string, asked: string): Fields | undefined {
  if (answer.length > MAX_CHARS) return undefined;
  // Prose may look like XML or TOON too, as "Note: it is sent" does, but its names were not asked for.
  const labels = new Set([...asked.matchAll(LABEL)].map(([, tag, key]) => tag ?? key));
  const isAsked = (name: string): boolean => labels.has(name) || answer.includes('<response>');
  const fields = Object.entries(version.read(answer)).filter(([name]) => isAsked(name));
  if (!fields.length) return undefined;
  return Object.fromEntries(fields.map(([name, value]) => [name, nested(value, MAX_DEPTH)]));
}

function jsonIn(text = ''): Fields | undefined {
  const value = parseExactly(text);
  if (Array.isArray(value)) return value.every((item) => typeof item === 'object') ? { items: value } : undefined;
  return typeof value === 'object' && value ? (value as Fields) : undefined;
}

/** A number with too many digits, such as an amount in wei, is kept as text, since parsing would round it. */
function parseExactly(json: string): unknown {
  const kept = (token: string): string => (/^-?[\d.]{17,}$|^-?\d{16}$/.test(token) ? `"${token}"` : token);
  try {
    return JSON.parse(json.replace(STRING_OR_NUMBER, kept));
  } catch {
    return undefined;
  }
}

/** The runtime leaves the elements inside an element as text. Those that share a name become a list. */
function nested(value: unknown, depth: number): unknown {
  if (typeof value !== 'string' || !depth) return value;
  const elements = [...value.matchAll(ELEMENT)];
  if (!elements.length || elements.map(([whole]) => whole).join('') !== value) return value;
  const byName = new Map<string, unknown[]>();
  for (const [, name = '', inner = ''] of elements) {
    byName.set(name, [...(byName.get(name) ?? []), nested(inner.trim(), depth - 1)]);
  }
  return Object.fromEntries([...byName].map(([name, items]) => [name, items.length > 1 ? items : items[0]]));
}
