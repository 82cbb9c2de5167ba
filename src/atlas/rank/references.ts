/** The reference graph as evidence: code that matches the question votes for the code that it uses. */
import type { Corpus } from "../corpus.ts";
import { roleOf } from "../kinds.ts";
import type { Chunk } from "../source.ts";

export interface Voter {
  path: string;
  chunk: Pick<Chunk, "start" | "end">;
  weight: number;
}

const NAMES_PER_VOTER_MAX = 40;
const DEFINERS_MAX = 4;
const USERS_MAX = 100;

export class Ballot {
  readonly #corpus: Corpus;
  readonly #targets = new Map<string, { paths: string[]; share: number }>();

  constructor(corpus: Corpus) {
    this.#corpus = corpus;
  }

  count(voters: readonly Voter[]): Map<string, number> {
    const votes = new Map<string, number>();
    for (const { path, chunk, weight } of voters) {
      const names =
        this.#corpus
          .source(path)
          ?.namesIn(chunk)
          .filter((name) => name.length > 3) ?? [];
      const best = new Map<string, number>();
      for (const name of names.slice(0, NAMES_PER_VOTER_MAX)) {
        const { paths, share } = this.#targetOf(name);
        for (const target of paths.filter((each) => each !== path))
          best.set(target, Math.max(best.get(target) ?? 0, share));
      }
      for (const [target, share] of best) votes.set(target, (votes.get(target) ?? 0) + weight * share);
    }
    return votes;
  }

  /** What everything uses tells nothing. */
  #targetOf(name: string): { paths: string[]; share: number } {
    return this.#targets.getOrInsertComputed(name, () => {
      const definers = this.#corpus
        .filesWhere("defined", name, 4 * DEFINERS_MAX)
        .filter((path) => roleOf(path) === "source");
      const users =
        definers.length > 0 && definers.length <= DEFINERS_MAX
          ? this.#corpus.filesWhere("referenced", name, USERS_MAX).length
          : Infinity;
      return users > USERS_MAX
        ? { paths: [], share: 0 }
        : { paths: definers, share: 1 / definers.length / Math.sqrt(Math.max(2, users)) };
    });
  }
}
