/** A ranking as it is shown. */
import { oneLine } from "../../base/text.ts";
import type { Corpus } from "../corpus.ts";
import type { Definition } from "../outline.ts";
import { type Chunk, fullName } from "../source.ts";
import { chunksOf } from "./chunks.ts";
import type { Ranking } from "./find.ts";

export interface Place {
  start: number;
  end: number;
  name?: string;
  kind: Definition["kind"] | "text";
  signature: string;
}

/** A file's best definition. No two hits share a path. */
export interface Hit extends Place {
  path: string;
  score: number;
  /** Its next best. */
  also: Place[];
}

const ALSO_MAX = 2;
const ALSO_SHARE_MIN = 0.6;

function placeOf(corpus: Corpus, path: string, { start, end, definition }: Chunk): Place {
  if (definition)
    return {
      start: definition.start,
      end: definition.end,
      name: fullName(definition),
      kind: definition.kind,
      signature: definition.signature,
    };
  const heading = corpus
    .source(path)
    ?.lines(start, end)
    .split("\n")
    .find((line) => /[\p{L}\d]/u.test(line));
  return { start, end, kind: "text", signature: oneLine(heading ?? "", 120) };
}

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
