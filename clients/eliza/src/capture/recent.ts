/** A map that forgets its oldest keys. */
export class Recent<Value> {
  readonly #values = new Map<string, Value>();

  constructor(private readonly maxSize: number) {}

  get(key: string): Value | undefined {
    return this.#values.get(key);
  }

  set(key: string, value: Value): void {
    this.#values.set(key, value);
    if (this.#values.size > this.maxSize) this.#values.delete(this.#values.keys().next().value!);
  }
}
