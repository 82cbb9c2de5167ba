/** This process's view of the index: which blobs it has, and the latest that were read. */
import { Recent } from "./recent.ts";
import { Source } from "./source.ts";
import { type Blob, Index } from "./store/database.ts";

const CACHED_CHARS_MAX = 24_000_000;
const COUNTS_MAX = 10_000;

export class Shelf {
  readonly index: Index;
  readonly byKey = new Map<string, Blob>();
  readonly byId = new Map<number, Blob>();
  /** Blobs whose words are indexed. */
  readableCount = 0;
  readonly #epoch: number;
  readonly #sources = new Recent<number, Source>(CACHED_CHARS_MAX);
  /** Counting a common term reads all of its rows, and tasks that start together share most of theirs. */
  #counts = new Recent<string, number>(COUNTS_MAX);
  #lastId = 0;

  constructor(path: string) {
    this.index = new Index(path);
    this.#epoch = this.index.epoch;
  }

  /** Rows have gone since it was opened. */
  get isStale(): boolean {
    return this.index.isReplaced || this.index.epoch !== this.#epoch;
  }

  /** Takes in what any process has added. */
  catchUp(): void {
    const added = this.index.blobsAfter(this.#lastId);
    if (added.length > 0) this.#counts = new Recent(COUNTS_MAX);
    for (const blob of added) {
      this.byKey.set(blob.key, blob);
      this.byId.set(blob.id, blob);
      if (!blob.skipped) this.readableCount++;
      this.#lastId = blob.id;
    }
  }

  countWith(term: string): number {
    const count = this.#counts.get(term) ?? this.index.countWith(term);
    this.#counts.set(term, count, 1);
    return count;
  }

  source(id: number): Source | undefined {
    const cached = this.#sources.get(id);
    if (cached) return cached;
    const content = this.index.content(id);
    if (!content) return undefined;
    const source = new Source(content);
    this.#sources.set(id, source, content.text.length);
    return source;
  }
}
