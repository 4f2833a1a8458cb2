/** The actions that a turn ran. Each that does something is a step, with its parameters and its model calls. */
import type { WireEntry } from '../delivery/wire.js';
import { describe } from '../log.js';
import type { Planned } from '../versions/version.js';
import type { ModelCall } from './calls.js';
import { parametersOf, type Exchange } from './parameters.js';
import { asText } from './snapshot.js';

/** The first is the reply itself, and the others are the choice to do nothing. */
const PASSIVE = /^(REPLY|IGNORE|NONE|STOP)$/i;

export interface ActionResult {
  text?: unknown;
  error?: unknown;
}

interface Run {
  step: WireEntry;
  startedAt: number;
  /** This is set once the handler has been called. */
  planned?: Planned;
}

export interface WireSteps {
  entries: WireEntry[];
  /** This gives the step that a call stands under, if it has one. */
  parents: Map<ModelCall, string | undefined>;
}

export class TurnActions {
  readonly names: string[] = [];
  /** This is the latest error of an action, with that action's name. */
  error?: string;
  readonly #runs: Run[] = [];
  #running?: Run;

  get hasActed(): boolean {
    return this.#runs.length > 0;
  }

  get runningStepId(): string | undefined {
    return this.#running?.step.stepId;
  }

  /** The runtime runs one action at a time. */
  start(name: string): void {
    this.names.push(name);
    this.#running = undefined;
    if (PASSIVE.test(name)) return;
    const now = Date.now();
    const place = { stepId: `action-${this.names.length}`, startedAt: now, timestamp: now };
    const step: WireEntry = { providerName: `tool:${name}`, kind: 'tool', output: { text: '' }, runs: 1, ...place };
    this.#running = { step, startedAt: performance.now() };
    this.#runs.push(this.#running);
  }

  awaitsHandlerOf(name: string): boolean {
    return this.#running?.step.providerName === `tool:${name}` && !this.#running.planned;
  }

  notePlanned(planned: Planned): void {
    if (this.#running) this.#running.planned = planned;
  }

  end(name: string, hasFailed: boolean, result?: ActionResult | null): void {
    const error = hasFailed && result?.error ? describe(result.error) : undefined;
    if (error) this.error = `${name}: ${error}`;
    if (!this.#running) return;
    const { step, startedAt } = this.#running;
    step.output.text = asText(result?.text);
    step.durationMs = performance.now() - startedAt;
    step.error = error ?? (hasFailed ? step.output.text || 'The action failed' : undefined);
    this.#running = undefined;
  }

  /**
   * The server traces a step's arguments to the input of a call that stands under it, or else to the calls before it.
   * So a step with arguments holds no call but the one that wrote them.
   */
  toWire(calls: ModelCall[], { question, said }: Exchange): WireSteps {
    const parents: WireSteps['parents'] = new Map();
    const entries = this.#runs.map(({ step, planned = { declared: [] } }) => {
      const made = calls.filter((call) => call.duringStepId === step.stepId);
      const { values, source } = parametersOf(planned, made, { question, said: [...said, step.output.text] });
      for (const call of made) if (!values || call === source) parents.set(call, step.stepId);
      return { ...step, arguments: values };
    });
    return { entries, parents };
  }
}
