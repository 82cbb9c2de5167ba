import type { Corpus } from "../corpus.ts";
import { chunksOf, type Place, placeOf, type Ranking } from "./find.ts";

/** A file's best definition. No two hits share a path. */
export interface Hit extends Place {
  path: string;
  score: number;
  /** Its next best. */
  also: Place[];
}

const ALSO_MAX = 2;
const ALSO_SHARE_MIN = 0.6;

export function hitsOf(corpus: Corpus, ranking: Ranking, count: number): Hit[] {
  return ranking.candidates.slice(0, count).flatMap((candidate) => {
    const { path, score } = candidate;
    const [first, ...rest] = chunksOf(corpus, ranking, candidate);
    if (!first) return [];
    const also = rest.slice(0, ALSO_MAX).filter((each) => each.score >= first.score * ALSO_SHARE_MIN);
    return {
      path,
      ...placeOf(corpus, path, first.chunk),
      score: Number(score.toFixed(3)),
      also: also.map(({ chunk }) => placeOf(corpus, path, chunk)),
    };
  });
}
