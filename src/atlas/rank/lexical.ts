/** BM25: over whole files from the index, then over the chunks of the few files that are worth reading. */

import type { Corpus } from "../corpus.ts";
import type { Chunk, Source } from "../source.ts";
import { termsIn, termsOf } from "../terms.ts";
import type { Query } from "./query.ts";
import { WordScan } from "./word-scan.ts";

/** Rows read for one question, rarest terms first. The common terms that this leaves out still count within chunks. */
const POSTINGS_PER_FILE = 0.75;
const POSTINGS_MIN = 12_000;
const SATURATION = 1.2;
const CHUNK_WORDS = 120;
const NAME_BOOST = 3;
/** A run of this many pairs counts in full. */
const PHRASE_PAIRS = 4;
const UNRELATED: Word = { lower: "", slots: [], weight: 0, followers: undefined };

export interface Lexical {
  files: Map<string, number>;
  /** Each term's weight in the question times its rarity in the repository. */
  weights: Map<string, number>;
}

const rarity = (count: number, total: number): number =>
  Math.log(1 + (Math.max(0, total - count) + 0.5) / (count + 0.5));

/** With `isHasty` a large repository gets no more rows read than a small one. */
export function scoreFiles(corpus: Corpus, query: Query, isHasty: boolean): Lexical {
  const { index, readableCount: stored } = corpus.shelf;
  const total = Math.max(1, corpus.coverage.indexed);
  const counted = [...query.terms]
    .map(([term, weight]) => ({ term, weight, count: corpus.shelf.countWith(term) }))
    .filter(({ count }) => count > 0);
  const cost = ({ count, weight }: (typeof counted)[number]): number => count / weight ** 2;
  const byId = new Map<number, number>();
  const weights = new Map<string, number>();
  let room = Math.max(POSTINGS_MIN, isHasty ? 0 : total * POSTINGS_PER_FILE);
  for (const { term, weight, count } of counted.sort((a, b) => cost(a) - cost(b))) {
    const share = total / Math.max(total, stored);
    weights.set(term, weight * rarity(count * share, total));
    if (count * share > room && byId.size > 0) continue;
    room -= count * share;
    // The index's own rarity counts the blobs of other trees too, so it is divided out.
    const own = index.scores(term).filter(([id]) => corpus.pathsOf(id).length > 0);
    const theirs = Math.log((stored - count + 0.5) / (count + 0.5));
    const exact = weight * rarity(own.length, total);
    weights.set(term, exact);
    for (const [id, score] of own)
      byId.set(id, (byId.get(id) ?? 0) + exact * Math.min(SATURATION + 1, score / (theirs > 0 ? theirs : 1e-6)));
  }
  const files = new Map<string, number>();
  for (const [id, score] of byId) for (const path of corpus.pathsOf(id)) files.set(path, score);
  return { files, weights };
}

export interface ScoredChunk {
  chunk: Chunk;
  score: number;
  /** The part of that which comes from the definition's name. */
  nameScore: number;
  /** The part that comes from the question's first line. */
  titleScore?: number;
  /** For words that follow one another as they do in the question, as an error's message does. */
  phraseScore?: number;
}

/** What one spelling of a word has to do with the question. */
interface Word {
  lower: string;
  slots: number[];
  weight: number;
  followers: Set<string> | undefined;
}

export class ChunkScorer {
  readonly #query: Query;
  readonly #slots: Map<string, number>;
  readonly #weights: number[];
  readonly #isInTitle: boolean[];
  readonly #words = [UNRELATED];
  readonly #numbers = new Map<string, number>();
  readonly #scan = new WordScan((word) => this.#numberOf(word));
  /** Of each term in the chunk being scored, and which are not zero. */
  readonly #counts: Float32Array;
  readonly #touched: number[] = [];
  /** A word without any of these has no term of the question, and need not be cut into its own. */
  readonly #beginnings: RegExp;
  readonly #paired: Set<string>;

  constructor({ weights }: Lexical, query: Query) {
    this.#query = query;
    this.#counts = new Float32Array(weights.size);
    this.#beginnings = new RegExp(
      [...weights.keys()]
        .map((term) => RegExp.escape(term.slice(0, Math.max(2, Math.min(4, term.length - 1)))))
        .join("|"),
    );
    this.#paired = new Set([...query.pairs].flatMap(([first, followers]) => [first, ...followers]));
    this.#slots = new Map([...weights.keys()].map((term, slot) => [term, slot]));
    this.#weights = [...weights.values()];
    this.#isInTitle = [...weights.keys()].map((term) => query.titleTerms.has(term));
  }

  /** By how much of the text is in the question, and how telling that is. */
  overlap(text: string): number {
    const terms = [...new Set(termsIn(text))];
    const found = terms.map((term) => this.#weights[this.#slots.get(term) ?? -1] ?? 0);
    return (
      found.reduce((sum, weight) => sum + weight, 0) *
      Math.sqrt(found.filter(Boolean).length / Math.max(1, terms.length))
    );
  }

  /** Best first, and only those that match at all. */
  score(source: Source): ScoredChunk[] {
    const { filled, words } = this.#scan.scan(source.text);
    const { found } = this.#scan;
    const wordsPerChar = words / Math.max(1, source.text.length);
    const scored: ScoredChunk[] = [];
    let at = 0;
    for (const chunk of source.chunks) {
      const [from, start, end] = [at, source.offsetOf(chunk.start), source.offsetOf(chunk.end + 1)];
      while (at < filled && (found[at + 1] ?? 0) < end) at += 3;
      const each =
        at > from ? this.#scoreChunk(chunk, found.subarray(from, at), (end - start) * wordsPerChar) : undefined;
      if (each) scored.push(each);
    }
    return scored.sort((a, b) => b.score - a.score);
  }

  #count({ slots }: Word, times: number): void {
    for (const slot of slots) {
      if (this.#counts[slot] === 0) this.#touched.push(slot);
      this.#counts[slot] = (this.#counts[slot] ?? 0) + times;
    }
  }

  #scoreChunk(chunk: Chunk, found: Int32Array, words: number): ScoredChunk | undefined {
    let previous = UNRELATED;
    let run = 0;
    let runWeight = 0;
    let phraseScore = 0;
    for (let at = 0; at < found.length; at += 3) {
      const word = this.#words[found[at] ?? 0] ?? UNRELATED;
      this.#count(word, 1);
      if (
        previous.followers &&
        previous !== word &&
        found[at + 2] === (found[at - 1] ?? 0) + 1 &&
        previous.followers.has(word.lower)
      ) {
        runWeight = (run++ === 0 ? previous.weight : runWeight) + word.weight;
        phraseScore = Math.max(phraseScore, runWeight * Math.min(1, run / PHRASE_PAIRS));
      } else run = 0;
      previous = word;
    }
    if (this.#touched.length === 0) return undefined;
    const { name = "", owner = "", kind } = chunk.definition ?? {};
    const title = this.#words[this.#numberOf(name)] ?? UNRELATED;
    const isTitled = title.slots.length > 0 && kind !== "test";
    if (isTitled) this.#count(title, NAME_BOOST);
    if (owner) this.#count(this.#words[this.#numberOf(owner)] ?? UNRELATED, 1);
    const damping = SATURATION * (0.5 + (0.5 * words) / CHUNK_WORDS);
    let score = 0;
    let titleScore = 0;
    for (const slot of this.#touched.splice(0)) {
      const times = this.#counts[slot] ?? 0;
      const gain = ((this.#weights[slot] ?? 0) * times * (SATURATION + 1)) / (times + damping);
      score += gain;
      if (this.#isInTitle[slot]) titleScore += gain;
      this.#counts[slot] = 0;
    }
    return { chunk, score, titleScore, phraseScore, nameScore: isTitled ? this.overlap(name) : 0 };
  }

  #numberOf(text: string): number {
    const lower = text.toLowerCase();
    const isPaired = this.#paired.has(lower);
    if (!isPaired && !this.#beginnings.test(lower)) return 0;
    let number = this.#numbers.get(text);
    if (number === undefined) {
      const slots = termsOf(text)
        .map((term) => this.#slots.get(term))
        .filter((slot) => slot !== undefined);
      const weight = slots.reduce((most, slot) => Math.max(most, this.#weights[slot] ?? 0), 0);
      number =
        slots.length > 0 || isPaired
          ? this.#words.push({ lower, slots, weight, followers: this.#query.pairs.get(lower) }) - 1
          : 0;
      this.#numbers.set(text, number);
    }
    return number;
  }
}
