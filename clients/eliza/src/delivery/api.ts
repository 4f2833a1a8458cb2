/** Makes one request to the server, and works out what its failure means. */
import { describe, type Log } from '../log.js';
import type { Address } from '../settings.js';

const LONGEST_RETRY_AFTER_MS = 3_600_000;

export interface Failure {
  ok: false;
  /**
   * An `away` failure may pass by itself, `key` and `address` need the operator, and `refused` concerns one request.
   */
  kind: 'away' | 'key' | 'address' | 'refused';
  status?: number;
  message: string;
  details?: unknown;
  retryAfterMs?: number;
}
export type Answer<T> = { ok: true; data: T } | Failure;

interface Envelope<T> {
  success?: boolean;
  data: T;
  error?: { code?: string; message?: string; details?: unknown };
}

export class Api {
  constructor(
    private readonly address: Address,
    private readonly agentId: string,
    private readonly log: Log,
  ) {}

  /** Returns the answer's data. If the request fails, it logs why and returns undefined. */
  async read<T>(path: string, timeoutMs: number): Promise<T | undefined> {
    const answer = await this.#request<T>(path, {}, timeoutMs);
    if (answer.ok) return answer.data;
    // A key may have the scope to write and lack the one to read.
    const topic = answer.kind === 'refused' || answer.status === 403 ? answer.message : answer.kind;
    this.#complain(topic, answer);
    return undefined;
  }

  async postTurns<T>(gzipped: Buffer, timeoutMs: number, cancel: AbortController): Promise<Answer<T>> {
    const headers = { 'Content-Type': 'application/json', 'Content-Encoding': 'gzip' };
    const answer = await this.#request<T>('/turns', { method: 'POST', body: gzipped, headers }, timeoutMs, cancel);
    if (answer.ok) {
      const mended = ['away', 'key', 'address'].filter((topic) => this.log.forget(topic));
      if (mended.length) this.log.info(`${this.address.url} takes turns again.`);
    } else if (answer.kind !== 'refused') {
      this.#complain(answer.kind, answer);
    }
    return answer;
  }

  /** Its faults are logged under topics of their own, since a server that takes no scores may well take turns. */
  async postScore(subject: string, body: Buffer, timeoutMs: number): Promise<boolean> {
    const init = { method: 'POST', body, headers: { 'Content-Type': 'application/json' } };
    const answer = await this.#request(`/${subject}/scores`, init, timeoutMs);
    if (answer.ok) return true;
    const why = answer.status === 404 ? 'it has no route for scores, and needs an upgrade' : answer.message;
    this.log.once(`score ${why}`, `${this.address.url} did not take a score: ${why}`);
    return false;
  }

  #complain(topic: string, { kind, message }: Failure): void {
    const { url } = this.address;
    const text = {
      away: `${url} is not answering (${message}). Is the server running, and OBSERVATORY_URL right?`,
      key: `${url} refused OBSERVATORY_API_KEY: ${message}`,
      address: `${url} does not answer as an Observatory server (${message}). Check OBSERVATORY_URL.`,
      refused: `${url} refused a request: ${message}`,
    }[kind];
    this.log.once(topic, text, kind === 'key' || kind === 'address' ? 'error' : 'warn');
  }

  async #request<T>(
    path: string,
    init: { method?: string; body?: Buffer; headers?: Record<string, string> },
    timeoutMs: number,
    cancel = new AbortController(),
  ): Promise<Answer<T>> {
    const timer = setTimeout(() => cancel.abort(), timeoutMs);
    try {
      const response = await fetch(`${this.address.url}/api/agents/${this.agentId}${path}`, {
        ...init,
        headers: { ...init.headers, 'X-API-KEY': this.address.apiKey },
        // Following a redirect would hand the key to another host.
        redirect: 'manual',
        signal: cancel.signal,
      });
      return interpret<T>(response, await response.text());
    } catch (error) {
      const cause = (error as { cause?: unknown } | null)?.cause ?? error;
      return { ok: false, kind: 'away', message: cancel.signal.aborted ? 'no reply in time' : describe(cause) };
    } finally {
      clearTimeout(timer);
    }
  }
}

function interpret<T>({ ok, status, headers }: Response, text: string): Answer<T> {
  const body = parse<T>(text);
  if (ok && body?.success === true && body.data) return { ok: true, data: body.data };
  const location = headers.get('Location');
  return {
    ok: false,
    kind: kindOf(status, body?.error?.code),
    status,
    message: body?.error?.message ?? (location ? `it redirects to ${location}` : `HTTP ${status}`),
    details: body?.error?.details,
    retryAfterMs: parseRetryAfter(headers.get('Retry-After')),
  };
}

function kindOf(status: number, code: unknown): Failure['kind'] {
  if (status === 401 || status === 403) return 'key';
  if (status === 408 || status === 429 || status >= 500) return 'away';
  return status === 413 || String(code).startsWith('INVALID_') ? 'refused' : 'address';
}

function parse<T>(text: string): Envelope<T> | null {
  try {
    return JSON.parse(text) as Envelope<T> | null;
  } catch {
    return null;
  }
}

function parseRetryAfter(header: string | null): number | undefined {
  if (!header) return undefined;
  const wait = /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return wait > 0 ? Math.min(wait, LONGEST_RETRY_AFTER_MS) : undefined;
}
