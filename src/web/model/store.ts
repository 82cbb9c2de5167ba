/** A burst of events is drawn once. A timer, unlike a frame, also fires in a hidden tab, whose title must keep up. */
const BATCH_MS = 25;

/** State that views watch. */
export class Store {
  readonly #watchers = new Set<() => void>();
  #isDue = false;

  /** Returns how to stop watching. */
  watch(watcher: () => void): () => void {
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }

  protected changed(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    setTimeout(() => {
      this.#isDue = false;
      for (const watcher of [...this.#watchers]) watcher();
    }, BATCH_MS);
  }
}
