/** Turns waiting to be sent, bounded in bytes. A newer copy of a turn takes the place of the older. */

export interface Parcel {
  /** Copies of one turn have the same key. */
  key: string;
  entityId?: string;
  json: Buffer;
  /** This is false for a running copy or a late correction, because losing one of those does not lose the turn. */
  countsAsTurn: boolean;
  isFinished: boolean;
  sending?: boolean;
  serverErrors?: number;
}

/** After this many 500s a turn is sent alone, in case it is their cause. */
const SUSPECT_ERRORS = 2;
const BATCH_TURNS = 200;

export class Queue {
  readonly #parcels = new Map<string, Parcel>();
  #bytes = 0;

  constructor(
    readonly maxBytes: number,
    private readonly onOverflow: (lost: Parcel) => void,
  ) {}

  get parcels(): Parcel[] {
    return [...this.#parcels.values()];
  }

  get isEmpty(): boolean {
    return this.#parcels.size === 0;
  }

  has(key: string): boolean {
    return this.#parcels.has(key);
  }

  add(parcel: Parcel): void {
    const older = this.#parcels.get(parcel.key);
    if (older) {
      parcel.countsAsTurn ||= older.countsAsTurn;
      this.remove(older);
    }
    this.#parcels.set(parcel.key, parcel);
    this.#bytes += parcel.json.length;
    for (const oldest of this.#parcels.values()) {
      if (this.#bytes <= this.maxBytes) break;
      if (oldest.sending) continue;
      this.remove(oldest);
      this.onOverflow(oldest);
    }
  }

  /** Returns false if a newer copy has taken its place. */
  remove(parcel: Parcel): boolean {
    if (this.#parcels.get(parcel.key) !== parcel) return false;
    this.#parcels.delete(parcel.key);
    this.#bytes -= parcel.json.length;
    return true;
  }

  /** Returns the oldest turns that fit, and at least one. They stay queued until the server has them. */
  nextBatch(maxBytes: number): Parcel[] {
    const batch: Parcel[] = [];
    let bytes = 0;
    for (const parcel of this.#parcels.values()) {
      const alone = (parcel.serverErrors ?? 0) >= SUSPECT_ERRORS;
      bytes += parcel.json.length;
      if (batch.length && (alone || bytes > maxBytes || batch.length === BATCH_TURNS)) break;
      batch.push(parcel);
      if (alone) break;
    }
    return batch;
  }
}
