/** How the common model plugins choose a model. plugin-openai is in `versions/`, since it differs between them. */

export interface Tier {
  /** The first of these that is set names the model. */
  settings: string[];
  fallback: string;
}

export interface ModelPlugin {
  /** This follows `@elizaos/plugin-` in the package's name. */
  package: string;
  /** Fallbacks change from one release to the next, so they are trusted for this one only. */
  release: string;
  /** The keys are model types. */
  models: Record<string, Tier>;
  ignoresEnvironment?: boolean;
}

export function tier(prefixes: string[], words: string[], next: Tier): Tier {
  const own = prefixes.flatMap((prefix) => words.map((word) => `${prefix}${word}_MODEL`));
  return { settings: [...own, ...next.settings], fallback: next.fallback };
}

export function smallAndLarge(
  prefixes: string[],
  smallName: string,
  largeName: string,
): Record<`${'TEXT' | 'OBJECT'}_${'SMALL' | 'LARGE'}`, Tier> {
  const small = tier(prefixes, ['SMALL'], { settings: [], fallback: smallName });
  const large = tier(prefixes, ['LARGE'], { settings: [], fallback: largeName });
  return { TEXT_SMALL: small, OBJECT_SMALL: small, TEXT_LARGE: large, OBJECT_LARGE: large };
}

export const COMMON_PLUGINS: Record<string, ModelPlugin> = {
  anthropic: {
    package: 'anthropic',
    release: '1.5.12',
    models: smallAndLarge(['ANTHROPIC_'], 'claude-3-5-haiku-20241022', 'claude-sonnet-4-20250514'),
  },
  elizaOSCloud: {
    package: 'elizacloud',
    release: '1.7.3',
    models: smallAndLarge(['ELIZAOS_CLOUD_', ''], 'gpt-4o-mini', 'gpt-4o'),
  },
  'google-genai': {
    package: 'google-genai',
    release: '1.1.0',
    models: smallAndLarge(['GOOGLE_', ''], 'gemini-2.0-flash-001', 'gemini-2.5-pro-preview-03-25'),
  },
  groq: {
    package: 'groq',
    release: '1.0.4',
    models: smallAndLarge(['GROQ_', ''], 'llama-3.1-8b-instant', 'qwen-qwq-32b'),
    ignoresEnvironment: true,
  },
  ollama: {
    package: 'ollama',
    release: '1.2.4',
    models: smallAndLarge(['OLLAMA_', ''], 'gemma3:latest', 'gemma3:latest'),
    ignoresEnvironment: true,
  },
  openrouter: {
    package: 'openrouter',
    release: '1.5.17',
    models: smallAndLarge(['OPENROUTER_', ''], 'google/gemini-2.0-flash-001', 'google/gemini-2.5-flash'),
  },
};
