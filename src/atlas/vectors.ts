/** Vectors of chunks. A question embeds its likeliest chunks first, so they help before the rest of a repository is done. */
import { Failure } from "../base/errors.ts";
import { digest } from "../base/hash.ts";
import { head } from "../base/text.ts";
import type { Corpus } from "./corpus.ts";
import type { Embedder } from "./embedder.ts";
import { roleOf } from "./kinds.ts";
import type { Shelf } from "./shelf.ts";
import type { Chunk } from "./source.ts";

export interface Wanted {
  path: string;
  chunk: Chunk;
}

export interface Similar {
  path: string;
  line: number;
  similarity: number;
}

/** The start of a chunk says what it is for, and more costs time for no gain that could be measured. */
const CHUNK_CHARS_MAX = 600;
const QUERY_CHARS_MAX = 800;
const CHUNK_CHARS_MIN = 40;
const BATCH = 12;
const QUESTION_MS_MAX = 4000;
const MODEL_MS_MAX = 10_000;
/** After a failure, so that each question does not pay for it again. */
const REST_MS = 120_000;
const NEAREST = 128;
/** With fewer lexical matches than this, a question spends its time on chunks that match no word of it. */
const FEW_WANTED = 6;
const SPARE_CHUNKS_MAX = 240;
const ORDER = ["source", "text", "test", "aside"];

function signsOf(vector: Float32Array): Uint32Array {
  const signs = new Uint32Array(Math.ceil(vector.length / 32));
  for (const [at, value] of vector.entries()) if (value > 0) signs[at >> 5] = (signs[at >> 5] ?? 0) | (1 << (at & 31));
  return signs;
}

function bitCount(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const fours = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((fours + (fours >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

function quantised(vector: Float32Array): Int8Array {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-9);
  return Int8Array.from(vector, (value) => Math.round((127 * value) / largest));
}

function cosine(unit: Float32Array, stored: Uint8Array): number {
  const other = new Int8Array(stored.buffer, stored.byteOffset, stored.length);
  let [dot, squares] = [0, 1e-9];
  for (const [at, value] of other.entries()) {
    dot += value * (unit[at] ?? 0);
    squares += value * value;
  }
  return dot / Math.sqrt(squares);
}

/** One bit for each dimension, in memory: a million chunks take some 50 MB, and are scanned in tens of milliseconds. */
class Signs {
  readonly #ids: number[] = [];
  readonly #blobs: number[] = [];
  #words = new Uint32Array(0);

  nearest(corpus: Corpus, model: string, wanted: Uint32Array): number[] {
    const size = wanted.length;
    const fresh = corpus.shelf.index.sql.query<{ id: number; blob: number; signs: Uint8Array }, [number, string]>(
      "SELECT id, blob, signs FROM vectors WHERE id > ? AND +model = ? ORDER BY id",
    );
    for (const { id, blob, signs } of fresh.iterate(this.#ids.at(-1) ?? 0, model)) {
      const at = this.#ids.length * size;
      if (at + size > this.#words.length) this.#words = new Uint32Array(this.#words.buffer.transfer(8 * (at + size)));
      new Uint8Array(this.#words.buffer).set(signs.subarray(0, 4 * size), 4 * at);
      this.#ids.push(id);
      this.#blobs.push(blob);
    }
    const byDistance: number[][] = Array.from({ length: 32 * size + 1 }, () => []);
    for (let row = 0; row < this.#ids.length; row++) {
      let distance = 0;
      for (let at = 0; at < size; at++) distance += bitCount((this.#words[row * size + at] ?? 0) ^ (wanted[at] ?? 0));
      byDistance[distance]?.push(row);
    }
    const rows = byDistance
      .values()
      .flatMap((each) => each.values())
      .filter((row) => corpus.pathsOf(this.#blobs[row] ?? 0).length > 0);
    return [...rows.take(NEAREST)].map((row) => this.#ids[row] ?? 0);
  }
}

export class Vectors {
  readonly #embedder: Embedder;
  readonly #mask: (text: string) => string;
  #failure: { problem: string; until: number } | undefined;
  readonly #signs = new WeakMap<Shelf, Signs>();

  /** `mask` takes known secrets out of what goes to the model. */
  constructor(embedder: Embedder, mask: (text: string) => string = (text) => text) {
    this.#embedder = embedder;
    this.#mask = mask;
  }

  /** How near the question is to `wanted`, and to the nearest chunks that have a vector. A model that fails costs only this signal. */
  async compare(
    corpus: Corpus,
    question: string,
    wanted: readonly Wanted[],
    signal = new AbortController().signal,
  ): Promise<{ similar: Similar[]; problem?: string }> {
    const { sql } = corpus.shelf.index;
    const model = this.#embedder.id;
    if (this.#failure && Date.now() < this.#failure.until) return { similar: [], problem: this.#failure.problem };
    const inTime = AbortSignal.any([signal, AbortSignal.timeout(MODEL_MS_MAX)]);
    let asked: Float32Array | undefined;
    let problem: string | undefined;
    try {
      [asked] = await this.#embedder.embed([head(this.#mask(question), QUERY_CHARS_MAX)], "query", inTime);
      const deadline = Date.now() + QUESTION_MS_MAX;
      const spare = wanted.length < FEW_WANTED ? [...this.unembedded(corpus).take(SPARE_CHUNKS_MAX)] : [];
      await this.embed(corpus, [...wanted, ...spare].values(), inTime, () => Date.now() < deadline);
    } catch (error) {
      if (signal.aborted || !(error instanceof Failure || inTime.aborted)) throw error;
      problem =
        error instanceof Failure
          ? error.message
          : `The embedding model gave no answer in ${MODEL_MS_MAX / 1000} seconds. Check "atlas.embeddings".`;
      this.#failure = { problem, until: Date.now() + REST_MS };
    }
    if (!asked) return { similar: [], problem };
    const signs = this.#signs.get(corpus.shelf) ?? new Signs();
    this.#signs.set(corpus.shelf, signs);
    const own = wanted.flatMap((each) => this.#idOf(corpus, each) ?? []);
    const similar = [...new Set([...own, ...signs.nearest(corpus, model, signsOf(asked))])].flatMap((id) => {
      const row = sql
        .query<{ blob: number; line: number; vector: Uint8Array }, [number]>(
          "SELECT blob, line, vector FROM vectors WHERE id = ?",
        )
        .get(id);
      return row
        ? corpus.pathsOf(row.blob).map((path) => ({ path, line: row.line, similarity: cosine(asked, row.vector) }))
        : [];
    });
    return { similar, problem };
  }

  /** The product's own code first, and of that the longer files. */
  *unembedded(corpus: Corpus, onFile?: (done: number, total: number) => void): Generator<Wanted> {
    const files = [...corpus.manifest.paths.values()].flatMap(([path = ""]) => {
      const lines = corpus.blobOf(path)?.lines;
      return lines ? { path, lines, order: ORDER.indexOf(roleOf(path)) } : [];
    });
    for (const [done, { path }] of files.sort((a, b) => a.order - b.order || b.lines - a.lines).entries()) {
      onFile?.(done, files.length);
      const source = corpus.source(path);
      for (const chunk of source?.chunks ?? []) {
        const chars = (source?.offsetOf(chunk.end + 1) ?? 0) - (source?.offsetOf(chunk.start) ?? 0);
        const isMinor =
          chunk.start === chunk.end && (chunk.definition?.kind === "macro" || chunk.definition?.kind === "declaration");
        if (chars >= CHUNK_CHARS_MIN && !isMinor && this.#idOf(corpus, { path, chunk }) === undefined)
          yield { path, chunk };
      }
    }
  }

  /** In order, for as long as `goesOn`. Returns how many the model was asked for. */
  async embed(
    corpus: Corpus,
    wanted: IteratorObject<Wanted>,
    signal: AbortSignal,
    goesOn: (count: number) => boolean | Promise<boolean> = () => true,
  ): Promise<number> {
    const missing = wanted.filter((each) => this.#idOf(corpus, each) === undefined);
    let count = 0;
    while ((await goesOn(count)) && !signal.aborted) {
      const batch = Array.from({ length: BATCH }, () => missing.next().value).filter((each) => each !== undefined);
      if (batch.length === 0) break;
      count += await this.#store(corpus, batch, signal);
    }
    return count;
  }

  close(): Promise<void> {
    return this.#embedder.close();
  }

  #idOf(corpus: Corpus, { path, chunk }: Wanted): number | undefined {
    const row = corpus.shelf.index.sql.query<{ id: number }, [number, string, number]>(
      "SELECT id FROM vectors WHERE blob = ? AND model = ? AND line = ?",
    );
    return row.get(corpus.blobOf(path)?.id ?? 0, this.#embedder.id, chunk.start)?.id;
  }

  /** A chunk that an edit left as it was keeps its vector. */
  async #store(corpus: Corpus, batch: readonly Wanted[], signal: AbortSignal): Promise<number> {
    const { sql } = corpus.shelf.index;
    const model = this.#embedder.id;
    const rows = batch.map(({ path, chunk }) => {
      const body = (corpus.source(path)?.lines(chunk.start, chunk.end) ?? "").replace(/[ \t]+/g, " ");
      const text = head(this.#mask(`${path} ${chunk.definition?.owner ?? ""}\n${body}`), CHUNK_CHARS_MAX);
      const hash = digest(`${model}\n${text}`);
      const known = sql
        .query<{ signs: Uint8Array; vector: Uint8Array }, [string]>(
          "SELECT signs, vector FROM vectors WHERE digest = ?",
        )
        .get(hash);
      return { blob: corpus.blobOf(path)?.id ?? 0, line: chunk.start, text, hash, known };
    });
    const unknown = rows.filter(({ known }) => !known);
    const made =
      unknown.length > 0
        ? await this.#embedder.embed(
            unknown.map(({ text }) => text),
            "code",
            signal,
          )
        : [];
    for (const [at, row] of unknown.entries()) {
      const vector = made[at];
      if (vector)
        row.known = { signs: new Uint8Array(signsOf(vector).buffer), vector: new Uint8Array(quantised(vector).buffer) };
    }
    const insert = sql.query(
      "INSERT OR IGNORE INTO vectors(model, blob, line, digest, signs, vector) VALUES (?, ?, ?, ?, ?, ?)",
    );
    sql
      .transaction(() => {
        for (const { blob, line, hash, known } of rows)
          if (known) insert.run(model, blob, line, hash, known.signs, known.vector);
      })
      .immediate();
    return unknown.length;
  }
}
