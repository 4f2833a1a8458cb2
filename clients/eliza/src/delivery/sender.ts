/** Sends queued turns in the background, one batch at a time. */
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { describe, type Log } from '../log.js';
import type { Answer, Api, Failure } from './api.js';
import { Queue, type Parcel } from './queue.js';
import { shrink } from './shrinking.js';
import type { BatchResult } from './wire.js';

const LINGER_MS = 1000;
const REQUEST_TIMEOUT_MS = 30_000;
const FIRST_BACKOFF_MS = 250;
const LONGEST_BACKOFF_MS = 30_000;
const BATCH_BYTES = 4 * 2 ** 20;
// This stays well under the server's limit of 32 MiB for a request.
const TURN_BYTES = 24 * 2 ** 20;
const MAX_SERVER_ERRORS = 10;
const COMMA = Buffer.from(',');
const compress = promisify(gzip);

export class Sender {
  readonly #queue: Queue;
  readonly #waiters = new Set<(failure?: Failure) => void>();
  #batchBytes: number;
  #timer?: NodeJS.Timeout;
  #request?: AbortController;
  #failures = 0;
  #notBefore = 0;
  #closed = false;
  #dropped = 0;
  /** The report of dropped turns is kept across retries, so that the server counts them once. */
  #report?: { batchId: string; dropped: number };

  constructor(
    private readonly api: Api,
    queueBytes: number,
    private readonly log: Log,
  ) {
    // A batch that is being sent cannot be evicted, so it must leave room in the queue for new turns.
    this.#batchBytes = Math.min(BATCH_BYTES, queueBytes / 2);
    this.#queue = new Queue(queueBytes, (lost) =>
      this.#lose(lost, `the queue is full (OBSERVATORY_QUEUE_BYTES is ${queueBytes})`),
    );
  }

  add(parcel: Parcel): void {
    const maxBytes = Math.min(TURN_BYTES, this.#queue.maxBytes / 2);
    this.#addWithin(parcel, maxBytes);
    if (!this.#timer && !this.#request) this.#schedule(this.#closed ? 0 : LINGER_MS);
  }

  holdsTurnOf(entityId: string): boolean {
    return this.#queue.parcels.some((parcel) => parcel.entityId === entityId && parcel.countsAsTurn);
  }

  get isFailing(): boolean {
    return this.#failures > 0;
  }

  /** Sends now. Resolves when all is sent, at the deadline, or at a failure that `givesUp` accepts. */
  flush(timeoutMs: number, givesUp: (failure: Failure) => boolean = () => true): Promise<void> {
    if (!this.#hasWork() || this.#notBefore > Date.now() + timeoutMs) return Promise.resolve();
    return new Promise((resolve) => {
      const waiter = (failure?: Failure): void => {
        if (failure && !givesUp(failure)) return;
        clearTimeout(deadline);
        this.#waiters.delete(waiter);
        resolve();
      };
      const deadline = setTimeout(() => waiter(), timeoutMs);
      this.#waiters.add(waiter);
      if (!this.#request) this.#schedule(0);
    });
  }

  /** Flushes the queue and closes. A turn that is still running and ends later gets one attempt at being sent. */
  async close(timeoutMs: number): Promise<void> {
    this.#failures = 0;
    await this.flush(timeoutMs, ({ kind }) => kind !== 'away');
    this.#closed = true;
    this.#request?.abort();
    this.#abandon();
  }

  #abandon(): void {
    clearTimeout(this.#timer);
    const unsent = this.#queue.parcels.filter((parcel) => this.#queue.remove(parcel) && parcel.countsAsTurn).length;
    const lost = unsent + this.#dropped + (this.#report?.dropped ?? 0);
    [this.#timer, this.#report, this.#dropped] = [undefined, undefined, 0];
    if (lost) this.log.warn(`Stopped with ${lost} turn(s) that the server has not confirmed.`);
  }

  #hasWork(): boolean {
    return !this.#queue.isEmpty || this.#dropped > 0 || Boolean(this.#report?.dropped);
  }

  #schedule(delayMs: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#run(), Math.max(delayMs, this.#notBefore - Date.now()));
    // A script may end without stop(): its last turns get one attempt, but retries do not keep it alive.
    if (this.#failures) this.#timer.unref();
  }

  async #run(): Promise<void> {
    this.#timer = undefined;
    this.#request = new AbortController();
    const failure = await this.#sendBatch(this.#request).catch((error: unknown): Failure => {
      this.log.once('send', `A batch could not be sent: ${describe(error)}`);
      return { ok: false, kind: 'away', message: describe(error) };
    });
    this.#request = undefined;
    this.#failures = failure ? this.#failures + 1 : 0;
    this.#notBefore = Date.now() + (failure?.retryAfterMs ?? 0);
    if (failure && this.#closed) this.#abandon();
    if (this.#hasWork()) this.#schedule(failure ? backoff(this.#failures) : 0);
    if (failure || !this.#hasWork()) for (const waiter of this.#waiters) waiter(failure);
  }

  /** Returns the failure if the batch is to be tried again later. */
  async #sendBatch(request: AbortController): Promise<Failure | undefined> {
    const batch = this.#queue.nextBatch(this.#batchBytes);
    if (!this.#report) [this.#report, this.#dropped] = [{ batchId: randomUUID(), dropped: this.#dropped }, 0];
    const head = Buffer.from(`${JSON.stringify(this.#report).slice(0, -1)},"turns":[`);
    const turns = batch.flatMap((parcel, index) => (index ? [COMMA, parcel.json] : [parcel.json]));
    for (const parcel of batch) parcel.sending = true;
    try {
      // The quickest level and large chunks are used because the agent's CPU is more expensive than the bytes.
      const body = await compress(Buffer.concat([head, ...turns, Buffer.from(']}')]), { level: 1, chunkSize: 2 ** 18 });
      return this.#settle(batch, await this.api.postTurns<BatchResult>(body, REQUEST_TIMEOUT_MS, request));
    } finally {
      for (const parcel of batch) parcel.sending = false;
    }
  }

  #settle(batch: Parcel[], answer: Answer<BatchResult>): Failure | undefined {
    const result = answer.ok ? answer.data : (answer.details as Partial<BatchResult> | undefined);
    if (answer.ok || result?.rejected) {
      this.#report = undefined;
      for (const { index, field, message } of result?.rejected ?? []) {
        this.#discard(batch[index], `the server rejected its ${field}: ${message}`);
      }
      for (const { field, message } of result?.warnings ?? []) {
        this.log.once(field.replace(/\d+/g, '') + message, `The server stored a turn, but its ${field} ${message}`);
      }
      for (const parcel of batch) this.#queue.remove(parcel);
      return undefined;
    }
    if (answer.status === 413 && batch.length) return void this.#split(batch);
    if (answer.kind === 'refused') for (const parcel of batch) this.#discard(parcel, answer.message);
    if (answer.status === 500) for (const parcel of batch) this.#suspect(parcel);
    return answer;
  }

  #split(batch: Parcel[]): void {
    const half = batch.reduce((bytes, parcel) => bytes + parcel.json.length, 0) / 2;
    const [only, another] = batch;
    if (another) this.#batchBytes = half;
    else if (only && this.#queue.remove(only)) this.#addWithin({ ...only, sending: false }, half);
  }

  /** Moves the turn to the back of the queue, so that one that the server fails on cannot hold up the rest. */
  #suspect(parcel: Parcel): void {
    parcel.serverErrors = (parcel.serverErrors ?? 0) + 1;
    if (parcel.serverErrors >= MAX_SERVER_ERRORS) this.#discard(parcel, 'the server keeps failing on it');
    else if (this.#queue.remove(parcel)) this.#queue.add(parcel);
  }

  #addWithin(parcel: Parcel, maxBytes: number): void {
    const json = parcel.json.length > maxBytes ? shrink(parcel.json, maxBytes) : parcel.json;
    if (json) this.#queue.add({ ...parcel, json });
    else this.#lose(parcel, 'it is too large to send');
  }

  #discard(parcel: Parcel | undefined, why: string): void {
    if (parcel && this.#queue.remove(parcel)) this.#lose(parcel, why);
  }

  #lose(parcel: Parcel, why: string): void {
    if (!parcel.countsAsTurn) return;
    this.#dropped += 1;
    this.log.once(why, `A turn was dropped: ${why}. Drops are counted and reported to the server.`);
  }
}

function backoff(failures: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** (failures - 1), LONGEST_BACKOFF_MS) * (0.75 + Math.random() / 4);
}
