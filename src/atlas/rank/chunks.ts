/** Ranks the definitions within a file. */
import type { Corpus } from "../corpus.ts";
import type { Definition } from "../outline.ts";
import { type Chunk, chunkOf } from "../source.ts";
import { type Candidate, most, type Ranking } from "./find.ts";
import type { ScoredChunk } from "./lexical.ts";

/** A file's chunks, best first, one for each definition. What the question names outright gains on what merely matches. */
export function chunksOf(corpus: Corpus, { named, pointers }: Ranking, { path, chunks }: Candidate): ScoredChunk[] {
  const source = corpus.source(path);
  if (!source) return [];
  const top = chunks[0]?.score || 1;
  const scores = new Map<Definition | Chunk, ScoredChunk>();
  const raise = (chunk: Chunk | undefined, by: number): void => {
    const known = chunk && scores.get(chunk.definition ?? chunk);
    if (chunk)
      scores.set(chunk.definition ?? chunk, {
        chunk: known?.chunk ?? chunk,
        score: (known?.score ?? 0) + by,
        nameScore: 0,
      });
  };
  const isCode = source.outline.definitions.length > 0;
  for (const { chunk, score } of chunks)
    if (!scores.has(chunk.definition ?? chunk)) raise(chunk, (score / top) * (isCode && !chunk.definition ? 0.6 : 1));
  const strongest = Math.max(0.3, most(named.map(({ weight }) => weight)));
  for (const { name, weight } of named.filter(({ paths }) => paths.includes(path)))
    for (const definition of source.definitionsOf(name))
      raise(chunkOf(definition), ((definition.kind === "declaration" ? 0.2 : 0.6) * weight) / strongest);
  for (const { name, line, depth } of pointers.filter((each) => each.path === path)) {
    // Line numbers are from the reporter's version, so a frame's name is surer.
    const definitions = name ? source.definitionsOf(name) : [];
    const [nearest] = definitions.toSorted((a, b) => Math.abs(a.line - (line ?? 0)) - Math.abs(b.line - (line ?? 0)));
    raise(nearest ? chunkOf(nearest) : line && !name ? source.chunkAt(line) : undefined, 1 / (1 + (depth ?? 0)));
  }
  const [first] = source.chunks;
  return scores.size === 0 && first
    ? [{ chunk: first, score: 0, nameScore: 0 }]
    : [...scores.values()].sort((a, b) => b.score - a.score);
}
