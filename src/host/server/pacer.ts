/** Keeps what visitors ask for to a small share of the process that runs their session. */
const REST_PER_WORK = 5;
const REST_MS_MAX = 2000;

export class Pacer {
  /** By link, since one link can be any number of connections. */
  readonly #turns = new Map<string, Promise<unknown>>();

  /** One piece of work at a time for each link, and after it a rest in proportion, if `isBusy` says so. */
  run<Result>(linkId: string, isBusy: () => boolean, work: () => Promise<Result>): Promise<Result> {
    let began = 0;
    const result = Promise.resolve(this.#turns.get(linkId)).then(() => {
      began = performance.now();
      return work();
    });
    const rest = async (): Promise<void> => {
      if (isBusy()) await Bun.sleep(Math.min(REST_MS_MAX, (performance.now() - began) * REST_PER_WORK));
      if (this.#turns.get(linkId) === turn) this.#turns.delete(linkId);
    };
    const turn = result.then(rest, rest);
    this.#turns.set(linkId, turn);
    return result;
  }
}
