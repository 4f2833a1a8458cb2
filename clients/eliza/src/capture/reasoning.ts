/**
 * Reads what the model thought and chose from its raw answers, because the runtime's own account is canned or absent.
 */
import type { Content } from '@elizaos/core';
import type { ModelCall } from './calls.js';
import { asText } from './snapshot.js';

export interface Reasoning {
  thought: string;
  actions: string[];
  providers: string[];
}

/** `content` is the runtime's response. It is used for a message service whose answers are not XML. */
export function reasoningOf(calls: ModelCall[], content?: Content | null): Reasoning {
  const plans = calls.filter((call) => call.wire.purpose === 'plan').map((call) => call.fields);
  const steps = plans.filter((fields) => 'action' in fields || 'isFinish' in fields);
  if (steps.length) {
    return {
      thought: steps.flatMap((step) => asText(step.thought) || []).join('\n'),
      actions: steps.flatMap((step) => names(step.action)),
      providers: [...new Set(steps.flatMap((step) => names(step.providers)))],
    };
  }
  // Earlier plans are attempts that the runtime threw away.
  const plan = plans.findLast((fields) => 'thought' in fields || 'actions' in fields) ?? content;
  if (plan) return { thought: asText(plan.thought), actions: names(plan.actions), providers: names(plan.providers) };

  const decision = calls.findLast((call) => call.wire.purpose === 'decide');
  const { reasoning, thought, action } = decision?.fields ?? {};
  return {
    thought: asText(reasoning ?? thought ?? (action ? '' : decision?.wire.response)),
    actions: names(action).filter((name) => name.toUpperCase() !== 'RESPOND'),
    providers: [],
  };
}

export function names(value: unknown): string[] {
  const items: unknown[] = Array.isArray(value) ? value : [value];
  return items.flatMap((item) => (typeof item === 'string' && item.trim()) || []);
}
