/** Finds out which model serves a call, which elizaOS does not say. */
import { createRequire } from 'node:module';
import type { IAgentRuntime } from '@elizaos/core';
import { version } from '../versions/current.js';
import type { ModelPlugin } from './plugins.js';

export interface Served {
  model?: string;
  /** This is true if the plugin is known to take only `prompt` from the call, and the system prompt from the character. */
  takesOnlyPrompt?: boolean;
}

const releases = new Map<string, string | undefined>();

export function servedBy(runtime: IAgentRuntime, pluginName: string, modelType: string): Served {
  const plugin = version.modelPlugins[pluginName];
  const tier = plugin?.models?.[modelType];
  if (!plugin || !tier) return {};
  const isKnownRelease = installedRelease(plugin) === plugin.release;
  const setting = (name: string): unknown =>
    runtime.getSetting(name) ?? (plugin.ignoresEnvironment ? undefined : process.env[name]);
  const chosen = tier.settings.map(setting).find((value): value is string => typeof value === 'string' && value !== '');
  return { model: chosen ?? (isKnownRelease ? tier.fallback : undefined), takesOnlyPrompt: isKnownRelease };
}

function installedRelease(plugin: ModelPlugin): string | undefined {
  if (!releases.has(plugin.package)) releases.set(plugin.package, readRelease(`@elizaos/plugin-${plugin.package}`));
  return releases.get(plugin.package);
}

function readRelease(name: string): string | undefined {
  try {
    return (createRequire(import.meta.url)(`${name}/package.json`) as { version?: string }).version;
  } catch {
    // The plugin is bundled, or is installed beside a global CLI and not beside us.
    return undefined;
  }
}
