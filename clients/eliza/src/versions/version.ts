/** What the plugin must know about one major version of elizaOS. */
import type { Content, IAgentRuntime, State } from '@elizaos/core';
import type { Purpose } from '../delivery/wire.js';
import type { ModelPlugin } from '../models/plugins.js';

export type Fields = Record<string, unknown>;

export interface Planned {
  /** These are the parameters that the planner gave an action. */
  given?: Fields;
  /** These are the names of those that the action declares. */
  declared: string[];
}

export interface Version {
  /** Says what a call of the message service is for. */
  purposeOf(call: { modelType: string; template?: string; followsPlan: boolean }): Purpose;
  /** Reads a model's answer as the runtime does. */
  read(response: string): Fields;
  /** Reads an action's own `parameters`, what its handler is called with, and the latest plan. */
  planned(declaration: unknown, state: State | undefined, options: Fields, plan: Fields): Planned;
  /** Returns a provider's text as the runtime hands it on. */
  handedOn(text: string, runtime: IAgentRuntime): string;
  /** Says whether the runtime is composing a turn's first state from these providers alone. */
  limitsFirstState(names: unknown, onlyThese: unknown): boolean;
  /** Says whether the response is what the runtime sends when it could get no plan. */
  isApology(response: Content): boolean;
  /** This is true if the runtime may follow another plan than the model's last. */
  revisesPlans: boolean;
  /** This is true if a reply may be sent after the evaluators have run. */
  repliesLast: boolean;
  /** The keys are the plugins' own names. */
  modelPlugins: Record<string, ModelPlugin>;
}
