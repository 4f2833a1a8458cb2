import { logger, type IAgentRuntime } from '@elizaos/core';

const MAX_TOPICS = 200;
const MAX_CAUSES = 3;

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

/**
 * Describes any thrown value, even one that throws when it is printed. Its causes follow, because a message such as
 * "fetch failed" does not say what went wrong.
 */
export function describe(error: unknown, causesLeft = MAX_CAUSES): string {
  try {
    const { message, cause: own, lastError } = (error ?? {}) as Partial<Error> & { lastError?: Error };
    // After its retries the AI SDK quotes the last error's message, but not that error's cause.
    const cause = own ?? lastError?.cause;
    const text = (typeof message === 'string' && message) || String(error);
    const why = causesLeft && cause instanceof Error ? describe(cause, causesLeft - 1) : '';
    return text.includes(why) ? text : `${text}: ${why}`;
  } catch {
    return 'an unprintable error';
  }
}
