/** Ranks files for a question. Cheap evidence picks the candidates, which are then read. */

import type { Corpus } from "../corpus.ts";
import type { History } from "../history.ts";
import { baseOf, folderOf, roleOf, topicOf } from "../kinds.ts";
import type { Similar, Vectors } from "../vectors.ts";
import { ChunkScorer, type ScoredChunk, scoreFiles } from "./lexical.ts";
import { type Named, namesIn, type Pointer, pointersIn } from "./mentions.ts";
import { type Query, readQuery } from "./query.ts";
import { Ballot, type Voter } from "./references.ts";
import { FEATURES, type Feature, type Features, SIGNALS, type Signal, WEIGHTS } from "./weights.ts";

export interface Candidate {
  path: string;
  score: number;
  features: Features;
  /** Best first. */
  chunks: ScoredChunk[];
}

export interface Ranking {
  query: Query;
  candidates: Candidate[];
  named: Named[];
  pointers: Pointer[];
  /** Why vectors had no part, or only some, in this. */
  vectorProblem?: string;
}

export interface FindOptions {
  vectors?: Vectors;
  history?: History;
  signal?: AbortSignal;
  /** For measuring what a signal adds. */
  without?: readonly Signal[];
  /** How many files to read. */
  count?: number;
  /** Only the rarest terms pick the files. */
  isHasty?: boolean;
}

export const CANDIDATES = 40;
const TEST_VOTERS = 6;
const VOTED_IN = 6;
const VOTERS = 6;
const READ_LINES_MAX = 75_000;
const EMBEDDED_FILES = 16;
const EMBEDDED_CHUNKS_PER_FILE = 2;
/** These are scaled so that the best candidate has 1. */
const RELATIVE: Feature[] = ["chunk", "chunks", "chunkName", "title", "phrase", "pathWords", "changedAlike"];

export const most = (values: Iterable<number>): number =>
  Iterator.from(values).reduce((best, value) => Math.max(best, value), 0);
const best = (scores: Map<string, number>, count: number): string[] =>
  [...scores]
    .sort(([, a], [, b]) => b - a)
    .slice(0, count)
    .map(([path]) => path);

class Ranker {
  readonly #corpus: Corpus;
  readonly #query: Query;
  readonly #weights: Features;
  readonly #evidence = new Map<Feature, Map<string, number>>();
  readonly #candidates = new Map<string, Candidate>();
  readonly #scorer: ChunkScorer;
  readonly named: Named[];
  readonly pointers: Pointer[];
  #linesRead = 0;

  constructor(corpus: Corpus, query: Query, without: readonly Signal[], isHasty: boolean) {
    this.#corpus = corpus;
    this.#query = query;
    this.#weights = { ...WEIGHTS };
    for (const feature of without.flatMap((signal) => SIGNALS[signal])) this.#weights[feature] = 0;
    // Someone who asks for tests or docs in a few words wants them. A bug report merely mentions them.
    if (query.isBrief) {
      const wants = (pattern: RegExp): number => (pattern.test(query.text) ? -0.25 : 0.5);
      this.#weights.test *= wants(/\b(tests?|specs?)\b/i);
      this.#weights.aside *= wants(/\b(examples?|benchmarks?|samples?)\b/i);
      this.#weights.text *= wants(/\b(docs?|documentation|readme|changelog|manual|guide)\b/i);
    }
    const lexical = scoreFiles(corpus, query, isHasty);
    this.#scorer = new ChunkScorer(lexical, query);
    this.named = namesIn(corpus, query);
    this.pointers = pointersIn(corpus, query);
    const sources = [...lexical.files].filter(([path]) => query.isBrief || roleOf(path) === "source");
    const top = most(sources.map(([, score]) => score)) || most(lexical.files.values());
    this.#evidence.set("file", new Map([...lexical.files].map(([path, score]) => [path, Math.min(1.5, score / top)])));
    for (const { paths, weight } of this.named)
      for (const path of paths) {
        this.#note("defines", path, (known) => known + weight);
      }
    this.#scale("defines", 1);
    for (const { path, sureness, depth } of this.pointers) {
      if (depth === undefined) this.#note("mentioned", path, (known) => Math.max(known, sureness));
      else this.#note("frame", path, (known) => Math.max(known, sureness / Math.sqrt(1 + depth)));
      if (depth === 0) this.#note("topFrame", path, (known) => Math.max(known, sureness));
    }
  }

  #note(feature: Feature, path: string, change: (known: number) => number): void {
    const scores = this.#evidence.get(feature) ?? new Map<string, number>();
    this.#evidence.set(feature, scores.set(path, change(scores.get(path) ?? 0)));
  }

  /** Weak evidence stays weak even where it is the best that there is. */
  #scale(feature: Feature, floor: number): void {
    const scores = this.#evidence.get(feature) ?? new Map<string, number>();
    const top = Math.max(floor, most(scores.values()));
    for (const [path, score] of scores) scores.set(path, score / top);
  }

  #featuresOf(path: string): Features {
    const features = {} as Features;
    for (const feature of FEATURES) features[feature] = this.#evidence.get(feature)?.get(path) ?? 0;
    const role = roleOf(path);
    if (role !== "source") features[role] = 1;
    features.size = Math.min(1, Math.log(1 + (this.#corpus.blobOf(path)?.lines ?? 0)) / Math.log(4000));
    features.declares = /\.(d\.ts|pyi|h|hpp)$/.test(path) ? 1 : 0;
    return features;
  }

  #scoreOf(features: Features): number {
    return FEATURES.reduce((sum, feature) => sum + features[feature] * this.#weights[feature], 0);
  }

  admit(paths: readonly string[]): void {
    for (const path of paths) {
      const lines = this.#corpus.blobOf(path)?.lines;
      if (this.#candidates.has(path) || lines === undefined) continue;
      const source = this.#linesRead < READ_LINES_MAX ? this.#corpus.source(path) : undefined;
      const chunks = source ? this.#scorer.score(source) : [];
      this.#linesRead += lines;
      this.#candidates.set(path, { path, score: 0, features: this.#featuresOf(path), chunks });
      const [first = 0, ...rest] = chunks.slice(0, 4).map(({ score }) => score);
      this.#note("chunk", path, () => first);
      this.#note("chunks", path, () => rest.reduce((sum, score) => sum + score, 0));
      this.#note("chunkName", path, () => most(chunks.map(({ nameScore }) => nameScore)));
      this.#note("title", path, () => most(chunks.map(({ titleScore = 0 }) => titleScore)));
      this.#note("phrase", path, () => most(chunks.map(({ phraseScore = 0 }) => phraseScore)));
      this.#note("pathWords", path, () =>
        this.#scorer.overlap(`${folderOf(path)} ${baseOf(path).replace(/\.\w+$/, "")}`),
      );
    }
  }

  recall(history: History): void {
    const { total, best } = history.votesFor(this.#query);
    const isPresent = ([path]: [string, number]): boolean => this.#corpus.blobOf(path) !== undefined;
    this.#evidence.set(
      "changedAlike",
      new Map([...total].filter(isPresent).map(([path, votes]) => [path, Math.sqrt(votes)])),
    );
    this.#evidence.set("changedLikest", new Map([...best].filter(isPresent)));
  }

  shortlist(count: number): void {
    const files = this.#evidence.get("file") ?? new Map<string, number>();
    const lexical = best(files, 15 * count);
    const others = [...this.#evidence].flatMap(([feature, scores]) => (feature === "file" ? [] : [...scores.keys()]));
    // Until a file is read, its score as a whole stands in for its chunks'.
    const unread =
      SIGNALS.lexical.reduce((sum, feature) => sum + (feature === "file" ? 0 : this.#weights[feature]), 0) / 2;
    const guess = (path: string): number => this.#scoreOf(this.#featuresOf(path)) + unread * (files.get(path) ?? 0);
    const rough = new Map([...new Set([...lexical, ...others])].map((path) => [path, guess(path)]));
    const chosen = best(rough, count);
    const tests = lexical.filter((path) => roleOf(path) === "test").slice(0, Math.min(TEST_VOTERS, count / 6));
    this.admit([...chosen.slice(0, count / 2), ...tests, ...chosen]);
  }

  followReferences(): void {
    const corpus = this.#corpus;
    const ballot = new Ballot(corpus);
    const matches = [...this.#candidates.values()].flatMap(({ path, chunks }) =>
      roleOf(path) === "text" ? [] : chunks.slice(0, 2).map((each) => ({ path, ...each })),
    );
    const leaders = matches.sort((a, b) => b.score - a.score).slice(0, VOTERS);
    const voters = leaders.map(
      ({ path, chunk, score }): Voter => ({ path, chunk, weight: (score / (leaders[0]?.score ?? 1)) ** 2 }),
    );
    const named = this.named
      .toSorted((a, b) => b.weight - a.weight)
      .slice(0, VOTERS)
      .flatMap(({ name, paths, weight }) =>
        corpus
          .definitionsIn(paths.slice(0, 2), name)
          .slice(0, 2)
          .map(({ path, definition }): Voter => ({ path, chunk: definition, weight })),
      );
    this.#evidence.set("usedByMatches", ballot.count(voters)).set("usedByNamed", ballot.count(named));
    for (const { path: test, chunks, features } of [...this.#candidates.values()].filter(
      ({ path }) => roleOf(path) === "test",
    )) {
      const namesakes = corpus.withTopic(topicOf(test)).filter((path) => roleOf(path) === "source");
      const folders = new Set(folderOf(test).split("/"));
      const nearness = (path: string): number =>
        folderOf(path)
          .split("/")
          .filter((name) => folders.has(name)).length;
      const nearest = namesakes
        .filter((path) => nearness(path) === most(namesakes.slice(0, 50).map(nearness)))
        .slice(0, 4);
      const strength = (features.file * (chunks[0]?.score ?? 0)) ** 2 / nearest.length;
      for (const path of nearest) this.#note("testedByMatches", path, (known) => Math.max(known, strength));
    }
    for (const [feature, floor] of [
      ["usedByMatches", 0.5],
      ["usedByNamed", 0.25],
      ["testedByMatches", 1e-9],
    ] as const) {
      this.#scale(feature, floor);
      this.admit(best(this.#evidence.get(feature) ?? new Map(), VOTED_IN / 2));
    }
  }

  async compareMeaning(vectors: Vectors, signal: AbortSignal | undefined): Promise<string | undefined> {
    const leaders = this.ranked().slice(0, EMBEDDED_FILES);
    const wanted = Array.from({ length: EMBEDDED_CHUNKS_PER_FILE }, (_, rank) =>
      leaders.flatMap(({ path, chunks }) => (chunks[rank] ? { path, chunk: chunks[rank].chunk } : [])),
    ).flat();
    const { similar, problem } = await vectors.compare(this.#corpus, this.#query.text, wanted, signal);
    const byFile = Map.groupBy(similar, ({ path }) => path);
    const peaks = new Map([...byFile].map(([path, all]) => [path, most(all.map(({ similarity }) => similarity))]));
    this.admit(best(peaks, VOTED_IN));
    // Models differ in their scale, so a similarity counts by how it stands among the candidates'.
    const known = [...this.#candidates.keys()].flatMap((path) => peaks.get(path) ?? []).sort((a, b) => a - b);
    const middle = known[(known.length - 1) >> 1] ?? 0;
    const spread = Math.max(0.05, (known.at(-1) ?? 0) - middle);
    for (const [path, peak] of peaks) {
      const standing = Math.max(-0.5, (peak - middle) / spread);
      const isLexical = (this.#evidence.get("file")?.get(path) ?? 0) > 0;
      this.#note("similarity", path, () => (this.#query.isBrief && !isLexical ? 3 * standing : standing));
      this.#adopt(path, byFile.get(path) ?? []);
    }
    return problem;
  }

  /** A file that only vectors found is shown by the chunk that they found. */
  #adopt(path: string, similar: readonly Similar[]): void {
    const candidate = this.#candidates.get(path);
    const [nearest] = similar.toSorted((a, b) => b.similarity - a.similarity);
    const chunk = candidate?.chunks.length === 0 && nearest && this.#corpus.source(path)?.chunkAt(nearest.line);
    if (chunk) candidate.chunks.push({ chunk, score: 0, nameScore: 0 });
  }

  ranked(): Candidate[] {
    const all = [...this.#candidates.values()];
    const sources = all.filter(({ path }) => this.#query.isBrief || roleOf(path) === "source");
    const tops = RELATIVE.map(
      (feature) =>
        most((sources.length > 0 ? sources : all).map(({ path }) => this.#evidence.get(feature)?.get(path) ?? 0)) || 1,
    );
    for (const candidate of all) {
      const features = this.#featuresOf(candidate.path);
      for (const [index, feature] of RELATIVE.entries())
        features[feature] = Math.min(1.5, features[feature] / (tops[index] ?? 1));
      Object.assign(candidate, { features, score: this.#scoreOf(features) });
    }
    return all.sort((a, b) => b.score - a.score || (a.path < b.path ? -1 : 1));
  }
}

export async function rank(
  corpus: Corpus,
  text: string,
  { vectors, history, signal, without = [], count = CANDIDATES, isHasty = false }: FindOptions = {},
): Promise<Ranking> {
  const query = readQuery(text);
  const ranker = new Ranker(corpus, query, without, isHasty);
  if (history && !without.includes("history")) ranker.recall(history);
  ranker.shortlist(count);
  if (!without.includes("graph")) ranker.followReferences();
  const vectorProblem =
    vectors && !without.includes("vectors") ? await ranker.compareMeaning(vectors, signal) : undefined;
  return { query, candidates: ranker.ranked(), named: ranker.named, pointers: ranker.pointers, vectorProblem };
}
