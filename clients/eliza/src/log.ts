import { logger, type IAgentRuntime } from '@elizaos/core';

const MAX_TOPICS = 200;

/** Logs each problem once, so that a fault on every turn does not flood the agent's log. */
export class Log {
  readonly #said = new Set<string>();

  constructor(private readonly runtime?: IAgentRuntime) {}

  info(message: string): void {
    this.#write('info', message);
  }

  warn(message: string): void {
    this.#write('warn', message);
  }

  once(topic: string, message: string, level: 'warn' | 'error' = 'warn'): void {
    if (this.#said.has(topic) || this.#said.size >= MAX_TOPICS) return;
    this.#said.add(topic);
    this.#write(level, message);
  }

  /** Lets the topic be logged again, and returns whether it had been logged. */
  forget(topic: string): boolean {
    return this.#said.delete(topic);
  }

  /** Runs our own work, and logs an exception in it instead of letting it reach the agent. */
  guard<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      this.once(`fault ${describe(error)}`, `Part of a turn could not be recorded: ${describe(error)}`);
      return undefined;
    }
  }

  #write(level: 'info' | 'warn' | 'error', message: string): void {
    try {
      (this.runtime?.logger ?? logger)[level](`Observatory: ${message}`);
    } catch {
      // With a broken logger there is nowhere left to say so.
    }
  }
}

/** Describes any thrown value, even one that throws when it is printed. */
export function describe(error: unknown): string {
  try {
    const message = (error as { message?: unknown } | null)?.message;
    return (typeof message === 'string' && message) || String(error);
  } catch {
    return 'an unprintable error';
  }
}
