/** Runs `work` when told of a change: one run at a time, with a pause after each, and never missing the last change. */
export class Refresher {
  readonly #work: () => Promise<void>;
  readonly #pauseMs: number;
  #isWanted = false;
  #isBusy = false;
  #isStopped = false;

  /** `work` deals with its own errors. */
  constructor(work: () => Promise<void>, pauseMs: number) {
    this.#work = work;
    this.#pauseMs = pauseMs;
  }

  poke(): void {
    this.#isWanted = true;
    if (!this.#isBusy) void this.#run();
  }

  stop(): void {
    this.#isStopped = true;
  }

  async #run(): Promise<void> {
    this.#isBusy = true;
    while (this.#isWanted && !this.#isStopped) {
      this.#isWanted = false;
      await this.#work();
      await new Promise((resolve) => setTimeout(resolve, this.#pauseMs));
    }
    this.#isBusy = false;
  }
}
