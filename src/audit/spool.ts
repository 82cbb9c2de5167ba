/** The trail as a queue: a cursor for each collector says how far that one has acknowledged. */
import { join } from "node:path";
import { digest } from "../base/hash.ts";
import { type Lock, tryLock } from "../base/lock.ts";
import { isInPlace, isMark, linesAfter, type Mark, START } from "./files.ts";
import type { Parcel } from "./otlp.ts";
import { FORMAT_VERSION, isCount, parseRecord } from "./record.ts";
import { readSlot, writeSlot } from "./slot.ts";

export const BATCH_RECORDS_MAX = 256;
const BATCH_CHARS_MAX = 256 * 1024;

export interface Cursor {
  at: Mark;
  /** How many records the collector refused, and the number of the last. */
  refused: number;
  lastRefused: number;
}

export type Spooled = Parcel & { mark: Mark };

const UNSHIPPED: Cursor = { at: START, refused: 0, lastRefused: 0 };

export function isBefore(mark: Mark, other: Mark): boolean {
  return mark.file < other.file || (mark.file === other.file && mark.offset < other.offset);
}

export class Spool {
  readonly folder: string;
  readonly #path: string;

  constructor(folder: string, collector: URL) {
    this.folder = folder;
    this.#path = join(folder, `shipped-${digest(collector.origin + collector.pathname + collector.search)}`);
  }

  /** In any doubt it starts again, since a duplicate costs less than a record skipped. */
  cursor(): Cursor {
    const { at, refused, lastRefused } = readSlot(this.#path) ?? {};
    const isValid = isMark(at) && isCount(refused) && isCount(lastRefused) && isInPlace(this.folder, at);
    return isValid ? { at, refused, lastRefused } : UNSHIPPED;
  }

  acknowledge(at: Mark, wasRefused = false): void {
    const cursor = this.cursor();
    const refusal = wasRefused && at.seq > cursor.lastRefused && { refused: cursor.refused + 1, lastRefused: at.seq };
    this.#store({ ...cursor, ...refusal, at: isBefore(cursor.at, at) ? at : cursor.at });
  }

  rewind(): void {
    this.#store(UNSHIPPED);
  }

  /** Spares the collector duplicates. Nothing is lost by shipping without it. */
  tryLock(): Lock | undefined {
    return tryLock(`${this.#path}.lock`);
  }

  /** A line that is not a record is passed over: it leaves a gap in the collector's copy, as it does here. */
  *pending(): Generator<Spooled> {
    for (const { text, file, offset } of linesAfter(this.folder, this.cursor().at)) {
      const record = parseRecord(text);
      // A cursor finds its place again by this ending.
      if (record && text.endsWith(`${record.hash}"}`))
        yield { text, record, mark: { seq: record.seq, hash: record.hash, file, offset } };
    }
  }

  nextBatch(): Spooled[] {
    const batch: Spooled[] = [];
    let chars = 0;
    for (const spooled of this.pending()) {
      chars += spooled.text.length;
      if (batch.push(spooled) >= BATCH_RECORDS_MAX || chars >= BATCH_CHARS_MAX) break;
    }
    return batch;
  }

  #store(cursor: Cursor): void {
    writeSlot(this.#path, { v: FORMAT_VERSION, ...cursor });
  }
}
