/** The types that `POST /turns` takes and returns. */
import type { TurnStatus } from '../types.js';

export type Purpose = 'reply' | 'plan' | 'decide' | 'other';

export interface WireEntry {
  providerName: string;
  timestamp: number;
  output: { text: string; values?: unknown; data?: unknown };
  runs: number;
  durationMs?: number;
  error?: string;
  enhanced?: unknown;
  kind?: 'tool';
  arguments?: unknown;
  stepId?: string;
  startedAt?: number;
}

export interface WireRequest {
  system: unknown;
  /** A call has either a prompt or messages. */
  prompt?: string;
  messages?: unknown;
  tools?: unknown;
  settings?: Record<string, unknown>;
}

export interface WireUsage {
  inputTokens: number;
  outputTokens: number;
  cachedTokens?: number;
  cacheWriteTokens?: number;
  reasoningTokens?: number;
}

export interface WireCall extends WireRequest {
  purpose: Purpose;
  model: string;
  modelType: string;
  parentStepId?: string;
  response?: string;
  toolCalls?: unknown;
  timestamp: number;
  durationMs?: number;
  usage?: WireUsage;
  error?: string;
}

export interface WireTurn {
  interactionId: string;
  entityId?: string;
  roomId?: string;
  timestamp: number;
  status: TurnStatus;
  durationMs?: number;
  agentName?: string;
  entityName?: string;
  roomName?: string;
  source?: string;
  error?: string;
  questionText?: string;
  thought?: string;
  responseText?: string;
  actions?: string[];
  executedActions?: string[];
  providers?: string[];
  tags?: string[];
  providerEntries?: WireEntry[];
  modelCalls?: WireCall[];
  shared?: unknown[];
}

export interface Problem {
  index: number;
  field: string;
  message: string;
}

export interface BatchResult {
  accepted: number;
  rejected: Problem[];
  warnings: Problem[];
}

/** The server counts the reports that have one `batchId` once. */
export interface DropReport {
  batchId: string;
  dropped: number;
}
