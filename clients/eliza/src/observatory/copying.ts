/** Copies plain data and keeps its types, so that an enhancer can change its entry without touching the agent's. */
export function copy<T>(value: T, seen = new Map<unknown, unknown>()): T {
  if (typeof value !== 'object' || value === null) return value;
  if (seen.has(value)) return seen.get(value) as T;
  const remember = <Made>(made: Made): Made & T => {
    seen.set(value, made);
    return made as Made & T;
  };
  try {
    if (value instanceof Date) return remember(new Date(value));
    if (value instanceof Set) return remember(new Set(value));
    if (value instanceof Map) {
      const map = remember(new Map<unknown, unknown>());
      for (const [key, item] of value) map.set(key, copy(item, seen));
      return map;
    }
    const prototype = Object.getPrototypeOf(value) as object | null;
    // An instance of a class cannot be copied from outside.
    if (!Array.isArray(value) && prototype !== Object.prototype && prototype !== null) return value;
    const made = (Array.isArray(value) ? [] : {}) as Record<string, unknown>;
    remember(made);
    for (const key of Object.keys(value)) {
      const field = Object.getOwnPropertyDescriptor(value, key) ?? {};
      // Assigning is much faster, but would run a getter or set the prototype.
      if ('value' in field && key !== '__proto__') made[key] = copy<unknown>(field.value, seen);
      else Object.defineProperty(made, key, field);
    }
    return made as T;
  } catch {
    // The value is a revoked proxy, or is nested deeper than the stack allows.
    return value;
  }
}
