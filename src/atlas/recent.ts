/** Every version of a file is a new entry, so a cache that waited to be full would grow for as long as a session ran. */
const UNUSED_MS_MAX = 5 * 60_000;

/** Keeps what was used lately, up to a total weight. */
export class Recent<Key, Value> {
  /** Least recently used first. */
  readonly #entries = new Map<Key, { value: Value; weight: number; usedAt: number }>();
  readonly #weightMax: number;
  #weight = 0;

  constructor(weightMax: number) {
    this.#weightMax = weightMax;
  }

  get(key: Key): Value | undefined {
    const entry = this.#entries.get(key);
    if (entry) this.set(key, entry.value, entry.weight);
    return entry?.value;
  }

  set(key: Key, value: Value, weight: number): void {
    const usedAt = Date.now();
    this.delete(key);
    this.#weight += weight;
    for (const [oldest, entry] of this.#entries) {
      if (this.#weight <= this.#weightMax && usedAt - entry.usedAt < UNUSED_MS_MAX) break;
      this.delete(oldest);
    }
    this.#entries.set(key, { value, weight, usedAt });
  }

  delete(key: Key): void {
    this.#weight -= this.#entries.get(key)?.weight ?? 0;
    this.#entries.delete(key);
  }
}
