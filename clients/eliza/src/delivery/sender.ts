/** Sends queued turns in the background, one batch at a time. */
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { describe, type Log } from '../log.js';
import type { Settings } from '../settings.js';
import type { Answer, Api, Failure } from './api.js';
import { Queue, type Parcel } from './queue.js';
import { shrink } from './shrinking.js';
import { Spool } from './spool.js';
import type { BatchResult, DropReport } from './wire.js';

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

/** These have something that the server has not confirmed. */
const working = new Set<Sender>();

export class Sender {
  readonly #queue: Queue;
  readonly #spool: Spool;
  readonly #waiters = new Set<(failure?: Failure) => void>();
  #batchBytes: number;
  #timer?: NodeJS.Timeout;
  #request?: AbortController;
  #failures = 0;
  #notBefore = 0;
  #closed = false;
  #dropped = 0;
  /** The report of dropped turns is kept across retries, so that the server counts them once. */
  #report?: DropReport;

  constructor(
    private readonly api: Api,
    { queueBytes, spoolFolder, spoolBytes }: Settings,
    private readonly log: Log,
  ) {
    // A batch that is being sent cannot be evicted, so it must leave room in the queue for new turns.
    this.#batchBytes = Math.min(BATCH_BYTES, queueBytes / 2);
    // A turn is lost only when neither the queue nor the spool has it.
    this.#queue = new Queue(queueBytes, (parcel) => {
      if (!this.#spool.has(parcel.key))
        this.#lose(parcel, `the queue is full (OBSERVATORY_QUEUE_BYTES is ${queueBytes})`);
    });
    this.#spool = new Spool(spoolFolder, spoolBytes, log, (turn, why) => {
      if (!this.#queue.has(turn.key)) this.#lose(turn, why);
    });
    if (!this.#hasWork()) return;
    working.add(this);
    this.#schedule(0);
  }

  /** Notes what is left when the process exits without stopping its agents. */
  static abandonAll(): void {
    for (const sender of working) sender.#abandon();
  }

  add(parcel: Parcel): void {
    working.add(this);
    const added = this.#addWithin(parcel);
    if (added?.isFinished) this.#spool.keep(added);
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
    const unsent = this.#queue.parcels.filter((parcel) => this.#queue.remove(parcel) && parcel.countsAsTurn);
    const dropped = unsent.filter(({ key }) => !this.#spool.has(key)).length + this.#dropped;
    const lost = dropped + (this.#report?.dropped ?? 0);
    // The report that is under way keeps its id, since the server may have counted it already.
    if (this.#report) this.#spool.keepReport(this.#report);
    this.#spool.keepReport({ batchId: randomUUID(), dropped });
    working.delete(this);
    [this.#timer, this.#report, this.#dropped] = [undefined, undefined, 0];
    if (lost) this.log.warn(`Stopped with ${lost} turn(s) that the server has not confirmed.`);
    const { size, folder } = this.#spool;
    if (size) this.log.warn(`Stopped with ${size} turn(s) kept in ${folder}, to be sent at the next start.`);
  }

  #hasWork(): boolean {
    const hasBacklog = this.#spool.size + this.#spool.reports.length > 0 && !this.#closed;
    return !this.#queue.isEmpty || hasBacklog || this.#dropped > 0 || Boolean(this.#report?.dropped);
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
    else working.delete(this);
    if (failure || !this.#hasWork()) for (const waiter of this.#waiters) waiter(failure);
  }

  /** Returns the failure if the batch is to be tried again later. */
  async #sendBatch(request: AbortController): Promise<Failure | undefined> {
    if (this.#queue.isEmpty && !this.#closed) this.#takeBacklog();
    const batch = this.#queue.nextBatch(this.#batchBytes);
    this.#report ??= this.#spool.reports.shift();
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

  #takeBacklog(): void {
    for (const parcel of this.#spool.oldest(this.#batchBytes)) {
      if (!this.#addWithin(parcel)) this.#spool.remove(parcel.key);
    }
  }

  #settle(batch: Parcel[], answer: Answer<BatchResult>): Failure | undefined {
    const result = answer.ok ? answer.data : (answer.details as Partial<BatchResult> | undefined);
    if (answer.ok || result?.rejected) {
      if (this.#report) this.#spool.removeReport(this.#report);
      this.#report = undefined;
      for (const { index, field, message } of result?.rejected ?? []) {
        this.#discard(batch[index], `the server rejected its ${field}: ${message}`);
      }
      for (const { field, message } of result?.warnings ?? []) {
        this.log.once(field.replace(/\d+/g, '') + message, `The server stored a turn, but its ${field} ${message}`);
      }
      for (const parcel of batch) this.#forget(parcel);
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
    else if (only && this.#forget(only)) {
      const smaller = this.#addWithin({ ...only, sending: false }, half);
      if (smaller?.isFinished) this.#spool.keep(smaller);
    }
  }

  /** Moves the turn to the back of the queue, so that one that the server fails on cannot hold up the rest. */
  #suspect(parcel: Parcel): void {
    parcel.serverErrors = (parcel.serverErrors ?? 0) + 1;
    if (parcel.serverErrors >= MAX_SERVER_ERRORS) this.#discard(parcel, 'the server keeps failing on it');
    else if (this.#queue.remove(parcel)) this.#queue.add(parcel);
  }

  /** Returns the parcel as it was queued, or undefined if it could not be made to fit. */
  #addWithin(parcel: Parcel, maxBytes = Math.min(TURN_BYTES, this.#queue.maxBytes / 2)): Parcel | undefined {
    const json = parcel.json.length > maxBytes ? shrink(parcel.json, maxBytes) : parcel.json;
    if (!json) return void this.#lose(parcel, 'it is too large to send');
    const fitting = { ...parcel, json };
    this.#queue.add(fitting);
    return fitting;
  }

  /** Returns false if a newer copy has taken its place. */
  #forget(parcel: Parcel): boolean {
    if (!this.#queue.remove(parcel)) return false;
    if (parcel.isFinished) this.#spool.remove(parcel.key);
    return true;
  }

  #discard(parcel: Parcel | undefined, why: string): void {
    if (parcel && this.#forget(parcel)) this.#lose(parcel, why);
  }

  #lose(parcel: Pick<Parcel, 'countsAsTurn'>, why: string): void {
    if (!parcel.countsAsTurn) return;
    this.#dropped += 1;
    this.log.once(why, `A turn was dropped: ${why}. Drops are counted and reported to the server.`);
  }
}

function backoff(failures: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** (failures - 1), LONGEST_BACKOFF_MS) * (0.75 + Math.random() / 4);
}
