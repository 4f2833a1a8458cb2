import { resolve } from 'node:path';
import type { IAgentRuntime } from '@elizaos/core';
import type { Log } from './log.js';

export interface Address {
  url: string;
  apiKey: string;
}

export interface Settings {
  address?: Address;
  captureData: boolean;
  reportAction: boolean;
  verbose: boolean;
  maxEntries: number;
  /** The keys are model types. */
  modelNames: Map<string, string>;
  queueBytes: number;
  /** This is the agent's own folder. */
  spoolFolder: string;
  spoolBytes: number;
  timelineTimeoutMs: number;
  stopTimeoutMs: number;
}

export const DEFAULT_MAX_ENTRIES = 1000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function readSettings(runtime: IAgentRuntime, log: Log): Settings {
  const flag = (name: string, fallback: boolean): boolean => {
    const value = read(runtime, name).toLowerCase();
    if (['true', '1', 'yes', 'on'].includes(value)) return true;
    if (['false', '0', 'no', 'off'].includes(value)) return false;
    if (value) log.once(name, `${name} must be true or false, not "${value}". Using ${fallback}.`);
    return fallback;
  };
  const count = (name: string, fallback: number, least: number, most = LONGEST_TIMER_MS): number => {
    const value = read(runtime, name);
    if (/^\d+$/.test(value) && Number(value) >= least) return Math.min(Number(value), most);
    if (value) log.once(name, `${name} must be a whole number from ${least} up, not "${value}". Using ${fallback}.`);
    return fallback;
  };
  return {
    address: readAddress(runtime, log),
    captureData: flag('OBSERVATORY_CAPTURE_DATA', false),
    reportAction: flag('OBSERVATORY_REPORT_ACTION', true),
    verbose: flag('OBSERVATORY_VERBOSE', false),
    maxEntries: count('OBSERVATORY_MAX_ENTRIES', DEFAULT_MAX_ENTRIES, 0),
    modelNames: readModelNames(runtime, log),
    queueBytes: count('OBSERVATORY_QUEUE_BYTES', 32 * 2 ** 20, 1024),
    spoolFolder: resolve(read(runtime, 'OBSERVATORY_SPOOL_DIR') || '.eliza/observatory', runtime.agentId),
    spoolBytes: count('OBSERVATORY_SPOOL_BYTES', 256 * 2 ** 20, 0, Infinity),
    timelineTimeoutMs: count('OBSERVATORY_TIMELINE_TIMEOUT_MS', 500, 1),
    stopTimeoutMs: count('OBSERVATORY_STOP_TIMEOUT_MS', 3000, 0),
  };
}

function read(runtime: IAgentRuntime, name: string): string {
  // getSetting passes over a character's `false` or 0 as if it were not set.
  const own = runtime.character.settings?.[name];
  const value = own === false || own === 0 ? own : (runtime.getSetting(name) ?? process.env[name]);
  return String(value ?? '').trim();
}

function readModelNames(runtime: IAgentRuntime, log: Log): Map<string, string> {
  const names = new Map<string, string>();
  for (const pair of read(runtime, 'OBSERVATORY_MODEL_NAMES').split(',')) {
    const [, type, name] = /^\s*(\w+)\s*=\s*(\S+)\s*$/.exec(pair) ?? [];
    if (type && name) names.set(type.toUpperCase(), name);
    else if (pair.trim()) log.warn(`OBSERVATORY_MODEL_NAMES takes pairs like TEXT_LARGE=gpt-4o, not "${pair.trim()}".`);
  }
  return names;
}

function readAddress(runtime: IAgentRuntime, log: Log): Address | undefined {
  const url = read(runtime, 'OBSERVATORY_URL');
  const apiKey = read(runtime, 'OBSERVATORY_API_KEY');
  const fault = faultIn(url, apiKey);
  if (!fault) return { url: url.replace(/\/+$/, ''), apiKey };
  log.once('address', `${fault}. No turn is sent to a server.`, url || apiKey ? 'error' : 'warn');
  return undefined;
}

function faultIn(url: string, apiKey: string): string | undefined {
  if (!url) return 'OBSERVATORY_URL is not set';
  if (!/^https?:\/\/[^/@?#]+(\/[^?#]*)?$/i.test(url) || !URL.canParse(url)) {
    return 'OBSERVATORY_URL must look like http://127.0.0.1:8000, without a password or a query';
  }
  if (!apiKey) return 'OBSERVATORY_API_KEY is not set (make a key with `observatory create_key NAME`)';
  if (!/^[!-~]+$/.test(apiKey)) return 'OBSERVATORY_API_KEY holds a character that no key has';
  return undefined;
}
