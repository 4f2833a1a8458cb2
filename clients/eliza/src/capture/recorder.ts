/** One agent's open turns and its link to the server. Both plugins share it, so a turn is recorded once. */
import type { IAgentRuntime, Memory, UUID } from '@elizaos/core';
import { Api } from '../delivery/api.js';
import { maskedJson } from '../delivery/masking.js';
import { Secrets } from '../delivery/secrets.js';
import { Sender } from '../delivery/sender.js';
import type { WireTurn } from '../delivery/wire.js';
import { Log } from '../log.js';
import { readSettings, type Settings } from '../settings.js';
import type { Keep } from './entries.js';
import { Recent } from './recent.js';
import { asId, keyOf, Turn } from './turn.js';

/** Most turns last a few seconds, so the first running copy is only an outline. Later ones are whole. */
const OUTLINE_AFTER_MS = 1000;
const PROGRESS_EVERY_MS = 15_000;

interface Link {
  api: Api;
  sender: Sender;
  secrets: Secrets;
}

const recorders = new WeakMap<IAgentRuntime, Recorder>();
/** These have open turns, which the process's exit would otherwise lose. */
const busy = new Set<Recorder>();

export class Recorder {
  static {
    // `elizaos start` exits on a signal without waiting for stop(). The spool is written synchronously.
    process.on('exit', () => {
      for (const recorder of busy) recorder.#cutOffAll();
      Sender.abandonAll();
    });
  }

  readonly log: Log;
  /** ObservatoryService sets this. Without it, providers and prompts are not recorded. */
  keep?: Keep;
  readonly #open = new Map<Turn, NodeJS.Timeout>();
  readonly #recorded = new Recent<true>(1000);
  readonly #turnsOfReplies = new Recent<UUID>(10_000);
  #settings?: Settings;
  #link?: Link;
  #stopping?: Promise<void>;

  private constructor(readonly runtime: IAgentRuntime) {
    this.log = new Log(runtime);
  }

  static of(runtime: IAgentRuntime): Recorder {
    const recorder = recorders.get(runtime) ?? new Recorder(runtime);
    recorders.set(runtime, recorder);
    return recorder;
  }

  static find(runtime: IAgentRuntime): Recorder | undefined {
    return recorders.get(runtime);
  }

  /** Reads the settings at first use, because those in the database are not yet merged in during a plugin's init(). */
  get settings(): Settings {
    return (this.#settings ??= readSettings(this.runtime, this.log));
  }

  get link(): Link | undefined {
    const { address } = this.settings;
    if (address && !this.#link) {
      const api = new Api(address, this.runtime.agentId, this.log);
      const secrets = new Secrets(this.runtime, address.apiKey);
      this.#link = { api, secrets, sender: new Sender(api, this.settings, this.log) };
    }
    return this.#link;
  }

  get isStopped(): boolean {
    return this.#stopping !== undefined;
  }

  /** Logs a wrong setting at start-up rather than at the first message, and sends what the last run left behind. */
  start(): void {
    this.log.guard(() => this.link);
  }

  begin(message: Memory): Turn | undefined {
    if (this.isStopped) return undefined;
    const turn = new Turn(message, this.settings.captureData);
    for (const other of this.#open.keys()) other.overtaken ||= other.roomId === turn.roomId;
    // A message from the agent itself is only the echo of its own reply.
    if (message.entityId === this.runtime.agentId) return undefined;
    // The secrets are read now, so that one that is replaced during the turn is still known at its end.
    this.link?.secrets.current();
    this.#watch(turn, OUTLINE_AFTER_MS, false);
    busy.add(this);
    return turn;
  }

  end(turn: Turn): void {
    clearTimeout(this.#open.get(turn));
    this.#open.delete(turn);
    if (!this.#open.size) busy.delete(this);
    this.#recorded.set(keyOf(turn.id, turn.roomId), true);
    this.#submit(turn);
    if (this.link && (!turn.room || !turn.entityName)) this.#lookUpNames(turn).catch(() => undefined);
  }

  /** Sends a turn again when something arrives after its end, such as the reply of a run that timed out. */
  changed(turn: Turn): void {
    if (turn.hasEnded) this.#submit(turn);
  }

  openTurn(id: unknown): Turn | undefined {
    return [...this.#open.keys()].find((turn) => turn.id === asId(id));
  }

  hasSeen({ id, roomId }: Memory): boolean {
    const key = keyOf(id, roomId);
    return this.#recorded.get(key) ?? [...this.#open.keys()].some((turn) => keyOf(turn.id, turn.roomId) === key);
  }

  noteSent(turn: Turn, replyId: unknown): void {
    if (replyId) this.#turnsOfReplies.set(keyOf(replyId, turn.roomId), turn.id);
  }

  turnOfReply(replyId: unknown, roomId: unknown): UUID | undefined {
    return this.#turnsOfReplies.get(keyOf(replyId, roomId));
  }

  send(wire: WireTurn, countsAsTurn: boolean): void {
    if (!this.link) return;
    const json = maskedJson({ ...wire, agentName: this.runtime.character.name }, this.link.secrets.current());
    const { interactionId, roomId, entityId, status } = wire;
    const key = keyOf(interactionId, roomId);
    this.link.sender.add({ key, entityId, json, countsAsTurn, isFinished: status !== 'running' });
  }

  /** Sends a user's turns before a read about them, since users answer faster than a batch leaves or evaluators end. */
  async catchUp(entityId: UUID, timeoutMs: number): Promise<void> {
    for (const turn of this.#open.keys()) {
      if (turn.entityId === entityId && turn.isAnswered && !turn.queuedAsFinished) this.#submit(turn, true);
    }
    if (this.link?.sender.holdsTurnOf(entityId)) await this.link.sender.flush(timeoutMs);
  }

  stop(): Promise<void> {
    return (this.#stopping ??= this.#flushAll());
  }

  async #flushAll(): Promise<void> {
    for (const [turn, timer] of this.#open) {
      clearTimeout(timer);
      this.#submit(turn, turn.isAnswered);
    }
    await this.#link?.sender.close(this.settings.stopTimeoutMs);
  }

  #cutOffAll(): void {
    for (const turn of this.#open.keys()) {
      turn.cutOff();
      this.#submit(turn);
    }
  }

  #watch(turn: Turn, afterMs: number, detailed: boolean): void {
    const timer = setTimeout(() => {
      this.#submit(turn, turn.queuedAsFinished, detailed || turn.queuedAsFinished);
      this.#watch(turn, Math.max(PROGRESS_EVERY_MS, afterMs * 2), true);
    }, afterMs);
    // The runtime's own limit is an hour, after which the server reads the turn as timed out.
    if (afterMs > 3_600_000) clearTimeout(timer);
    this.#open.set(turn, timer.unref());
  }

  #submit(turn: Turn, asFinished = false, detailed = true): void {
    this.log.guard(() => {
      if (!this.link) return;
      const wire = turn.toWire({ detailed: detailed && this.keep !== undefined, asFinished });
      const finished = wire.status !== 'running';
      this.send(wire, finished && !turn.queuedAsFinished);
      turn.queuedAsFinished ||= finished;
    });
  }

  /** Looks up the room's and user's names, which a turn that ends early, as in a muted room, does not reveal. */
  async #lookUpNames(turn: Turn): Promise<void> {
    const room = turn.room ?? (turn.roomId && (await this.runtime.getRoom(turn.roomId)));
    const name = turn.entityName ?? (turn.entityId && (await this.runtime.getEntityById(turn.entityId))?.names[0]);
    if ((room ?? undefined) === turn.room && name === turn.entityName) return;
    turn.room = room ? { name: room.name, source: room.source } : undefined;
    turn.entityName = name;
    this.#submit(turn);
  }
}
