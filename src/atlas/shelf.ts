/** This process's view of the index: which blobs it has, and the latest that were read. */
import { Source } from "./source.ts";
import { type Blob, Index } from "./store/database.ts";

const CACHED_CHARS_MAX = 24_000_000;

export class Shelf {
  readonly index: Index;
  readonly byKey = new Map<string, Blob>();
  readonly byId = new Map<number, Blob>();
  /** Blobs whose words are indexed. */
  readableCount = 0;
  readonly #epoch: number;
  readonly #sources = new Map<number, Source>();
  #cachedChars = 0;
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
    for (const blob of this.index.blobsAfter(this.#lastId)) {
      this.byKey.set(blob.key, blob);
      this.byId.set(blob.id, blob);
      if (!blob.skipped) this.readableCount++;
      this.#lastId = blob.id;
    }
  }

  source(id: number): Source | undefined {
    const cached = this.#sources.get(id);
    if (cached) return cached;
    const content = this.index.content(id);
    if (!content) return undefined;
    this.#cachedChars += content.text.length;
    for (const [oldest, { text }] of this.#sources) {
      if (this.#cachedChars <= CACHED_CHARS_MAX) break;
      this.#sources.delete(oldest);
      this.#cachedChars -= text.length;
    }
    const source = new Source(content);
    this.#sources.set(id, source);
    return source;
  }
}
