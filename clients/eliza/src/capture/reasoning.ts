/**
 * Reads what the model thought and chose from its raw answers, because the runtime's own account is canned or absent.
 */
import type { Content } from '@elizaos/core';
import { version } from '../versions/current.js';
import type { Fields } from '../versions/version.js';
import type { ModelCall } from './calls.js';
import { asText } from './snapshot.js';

export interface Reasoning {
  thought: string;
  actions: string[];
  providers: string[];
}

/**
 * `run` are the plans whose actions the runtime ran, and `content` is its last response. That is also used for a message
 * service whose answers cannot be read.
 */
export function reasoningOf(calls: ModelCall[], run: Content[], content?: Content | null): Reasoning {
  const plans = calls.filter((call) => call.purpose === 'plan').map((call) => call.fields);
  const steps = plans.filter((fields) => 'action' in fields || 'isFinish' in fields);
  if (steps.length) {
    return {
      thought: steps.flatMap((step) => asText(step.thought) || []).join('\n'),
      actions: steps.flatMap((step) => names(step.action)),
      providers: [...new Set(steps.flatMap((step) => names(step.providers)))],
    };
  }
  if (version.revisesPlans && (content || run.length)) return ofPlansFollowed(plans, run, content);
  // Earlier plans are attempts that the runtime threw away.
  const plan = plans.findLast((fields) => 'thought' in fields || 'actions' in fields) ?? content;
  if (plan) return { thought: asText(plan.thought), actions: names(plan.actions), providers: names(plan.providers) };

  const decision = calls.findLast((call) => call.purpose === 'decide');
  const { reasoning, thought, action } = decision?.fields ?? {};
  return {
    thought: asText(reasoning ?? thought ?? (action ? '' : decision?.response)),
    actions: names(action).filter((name) => !choseToAnswer(name)),
    providers: [],
  };
}

function ofPlansFollowed(asked: Fields[], run: Content[], last?: Content | null): Reasoning {
  const followed = !last || run.at(-1)?.actions === last.actions ? run : [...run, last];
  return {
    // The thought of an apology is the runtime's own.
    thought: followed.flatMap((plan) => (!version.isApology(plan) && asText(plan.thought)) || []).join('\n'),
    actions: followed.flatMap((plan) => names(plan.actions)),
    providers: [...new Set([...asked, ...followed].flatMap((plan) => names(plan.providers)))],
  };
}

export const choseToAnswer = (action: unknown): boolean => /^(RESPOND|REPLY)$/i.test(asText(action).trim());

export function names(value: unknown): string[] {
  const items: unknown[] = Array.isArray(value) ? value : [value];
  return items.flatMap((item) => (typeof item === 'string' && item.trim()) || []);
}
