/** These wrappers only observe: the caller gets the same value or error as it would without them. */
import type { Log } from '../log.js';

export type Method = (this: unknown, ...args: unknown[]) => unknown;
export type Around = (proceed: (args?: unknown[]) => unknown, args: unknown[]) => unknown;

const wrappers = new WeakSet<object>();

export const isWrapped = (method: unknown): boolean => typeof method === 'function' && wrappers.has(method);

export function wrapperFor(original: Method, around: Around): Method {
  const wrapper: Method = function (...args) {
    return around((changed = args) => original.apply(this, changed), args);
  };
  // Some functions have members, as Bun's `fetch` has.
  Object.setPrototypeOf(wrapper, original);
  wrappers.add(wrapper);
  return wrapper;
}

/** Returns false if the object is frozen. A method is wrapped only once. */
export function wrap(target: object, name: string, around: Around): boolean {
  const original: unknown = Reflect.get(target, name);
  if (typeof original !== 'function' || isWrapped(original)) return true;
  const enumerable = Object.prototype.propertyIsEnumerable.call(target, name);
  const value = wrapperFor(original as Method, around);
  return Reflect.defineProperty(target, name, { value, enumerable, writable: true, configurable: true });
}

/** Wraps a method of each item. A frozen item cannot be changed, so an object that inherits from it takes its place. */
export function wrapEach<T extends object>(items: T[], name: keyof T & string, aroundOf: (item: T) => Around): void {
  items.forEach((item, index) => {
    if (isWrapped(item[name]) || wrap(item, name, aroundOf(item))) return;
    const value = wrapperFor((item[name] as Method).bind(item), aroundOf(item));
    items[index] = Object.create(item, { [name]: { value } }) as T;
  });
}

/** Tells the observers how `work` ends. Synchronous work stays synchronous. */
export function observe(
  log: Log,
  work: () => unknown,
  onValue: (value: unknown) => void,
  onError: (error: unknown) => void = () => undefined,
): unknown {
  const pass = (value: unknown): unknown => {
    log.guard(() => onValue(value));
    return value;
  };
  const rethrow = (error: unknown): never => {
    log.guard(() => onError(error));
    throw error;
  };
  let result: unknown;
  try {
    result = work();
  } catch (error) {
    return rethrow(error);
  }
  return isThenable(result) ? Promise.resolve(result).then(pass, rethrow) : pass(result);
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function';
}
