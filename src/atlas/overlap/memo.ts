import { Recent } from "../recent.ts";

/** Remembers recent results. Callers share work in progress. */
export class Memo<Value> {
  readonly #results: Recent<string, Promise<Value>>;
  readonly #weigh: (value: Value) => number;

  constructor(weightMax: number, weigh: (value: Value) => number) {
    this.#results = new Recent(weightMax);
    this.#weigh = weigh;
  }

  async get(key: string, compute: () => Promise<Value>): Promise<Value> {
    const known = this.#results.get(key);
    if (known) return known;
    const result = compute();
    this.#results.set(key, result, 0);
    try {
      this.#results.set(key, result, this.#weigh(await result));
    } catch {
      this.#results.delete(key);
    }
    return result;
  }
}
