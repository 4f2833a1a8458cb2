/**
 * Finished turns on disk, a file each, until the server has them. It is all synchronous, because it must also work while
 * the process exits.
 */
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, type Log } from '../log.js';
import type { Parcel } from './queue.js';
import type { DropReport, WireTurn } from './wire.js';

/** The folder is the operator's choice, so no file of another name is ever sent or deleted. */
const FILE = /^([0-9a-f-]{36}_(?:[0-9a-f-]{36}|no-room))\.json(\.part)?$/;
/** A count of lost turns is an empty file whose name says it all, so that it cannot be half written. */
const REPORT_FILE = /^([0-9a-f-]{36})_([1-9]\d{0,8})\.dropped$/;
const ABANDONED_AFTER_MS = 60_000;

interface Kept {
  key: string;
  bytes: number;
  countsAsTurn: boolean;
}

export class Spool {
  /** These count the turns that earlier runs lost and could not report. */
  readonly reports: DropReport[] = [];
  /** The oldest comes first. */
  readonly #kept = new Map<string, Kept>();
  #bytes = 0;
  #hasFolder = false;

  constructor(
    readonly folder: string,
    private readonly maxBytes: number,
    private readonly log: Log,
    private readonly onLoss: (turn: Kept, why: string) => void,
  ) {
    if (maxBytes) this.#attempt(() => this.#findLeftovers());
  }

  get size(): number {
    return this.#kept.size;
  }

  has(key: string): boolean {
    return this.#kept.has(key);
  }

  keep({ key, json, countsAsTurn }: Parcel): void {
    countsAsTurn ||= this.#kept.get(key)?.countsAsTurn ?? false;
    // An older copy must not stay, or it would be sent after this one.
    if (json.length > this.maxBytes || !this.#attempt(() => this.#write(this.#pathOf(key), json)))
      return this.remove(key);
    this.#unlist(key);
    this.#list({ key, bytes: json.length, countsAsTurn });
    for (const oldest of this.#kept.values()) {
      if (this.#bytes <= this.maxBytes) break;
      this.remove(oldest.key);
      this.onLoss(oldest, `the spool is full (OBSERVATORY_SPOOL_BYTES is ${this.maxBytes})`);
    }
  }

  remove(key: string): void {
    if (this.#unlist(key)) this.#attempt(() => rmSync(this.#pathOf(key), { force: true }));
  }

  keepReport(report: DropReport): void {
    if (this.maxBytes && report.dropped) this.#attempt(() => this.#write(this.#pathOfReport(report)));
  }

  removeReport(report: DropReport): void {
    if (this.maxBytes && report.dropped) this.#attempt(() => rmSync(this.#pathOfReport(report), { force: true }));
  }

  /** Returns the oldest turns that fit, and at least one. They stay on disk until they are removed. */
  oldest(maxBytes: number): Parcel[] {
    const parcels: Parcel[] = [];
    let bytes = 0;
    for (const kept of this.#kept.values()) {
      if (parcels.length && bytes + kept.bytes > maxBytes) break;
      try {
        const json = readFileSync(this.#pathOf(kept.key));
        // One damaged file would make the server refuse the whole batch.
        const { entityId } = JSON.parse(json.toString()) as WireTurn;
        parcels.push({ key: kept.key, entityId, json, countsAsTurn: kept.countsAsTurn, isFinished: true });
        bytes += kept.bytes;
      } catch {
        this.remove(kept.key);
        this.onLoss(kept, `its file in ${this.folder} is damaged or gone`);
      }
    }
    return parcels;
  }

  #findLeftovers(): void {
    const names = statSync(this.folder, { throwIfNoEntry: false }) ? readdirSync(this.folder) : [];
    for (const name of names) {
      const [, batchId, dropped] = REPORT_FILE.exec(name) ?? [];
      if (batchId) this.reports.push({ batchId, dropped: Number(dropped) });
    }
    const files = names.flatMap((name) => {
      const [, key, part] = FILE.exec(name) ?? [];
      const stats = key && statSync(join(this.folder, name), { throwIfNoEntry: false });
      return stats ? [{ name, key, part, stats }] : [];
    });
    for (const { name, key, part, stats } of files.sort((a, b) => a.stats.mtimeMs - b.stats.mtimeMs)) {
      if (!part) this.#list({ key, bytes: stats.size, countsAsTurn: true });
      else if (stats.mtimeMs < Date.now() - ABANDONED_AFTER_MS) rmSync(join(this.folder, name), { force: true });
    }
  }

  #write(path: string, json?: Buffer): void {
    if (!this.#hasFolder) {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      // The files hold users' words, and the folder is usually inside the agent's repository.
      writeFileSync(join(this.folder, '.gitignore'), '*\n');
    }
    // After a failure the folder is made again, in case somebody has deleted it.
    this.#hasFolder = false;
    writeFileSync(json ? `${path}.part` : path, json ?? '', { mode: 0o600 });
    if (json) renameSync(`${path}.part`, path);
    this.#hasFolder = true;
  }

  #list(kept: Kept): void {
    this.#kept.set(kept.key, kept);
    this.#bytes += kept.bytes;
  }

  #unlist(key: string): boolean {
    this.#bytes -= this.#kept.get(key)?.bytes ?? 0;
    return this.#kept.delete(key);
  }

  #pathOf(key: string): string {
    return join(this.folder, `${key}.json`);
  }

  #pathOfReport({ batchId, dropped }: DropReport): string {
    return join(this.folder, `${batchId}_${dropped}.dropped`);
  }

  #attempt(work: () => void): boolean {
    try {
      work();
      return true;
    } catch (error) {
      const remedy = 'Set OBSERVATORY_SPOOL_DIR to a folder that can be written, or OBSERVATORY_SPOOL_BYTES to 0';
      this.log.once('spool', `Turns wait in memory only (${describe(error)}). ${remedy}.`);
      return false;
    }
  }
}
