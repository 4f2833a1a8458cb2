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
}

export interface WireCall {
  purpose: Purpose;
  model: string;
  system?: string;
  prompt: string;
  response?: string;
  durationMs?: number;
  usage?: { inputTokens: number; outputTokens: number };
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
