/** This process's view of the index: which blobs it has, and the latest that were read. */
import { Recent } from "./recent.ts";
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
  readonly #sources = new Recent<number, Source>(CACHED_CHARS_MAX);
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
    const source = new Source(content);
    this.#sources.set(id, source, content.text.length);
    return source;
  }
}
